"""A Ray cluster on loopback that takes orders on standard input, one JSON line each."""

import json
import os
import sys

import ray
from ray.cluster_utils import Cluster

QUICK_TO_NOTICE = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 5000,
    "health_check_failure_threshold": 3,
}
head = {"num_cpus": 0, "include_dashboard": False, "_system_config": QUICK_TO_NOTICE}
cluster, nodes = Cluster(initialize_head=True, head_node_args=head), {}
print(cluster.address, flush=True)
for order in map(json.loads, sys.stdin):
    answer = None
    if name := order.pop("add", None):
        os.environ.update(order.pop("env", {}), NODE_NAME=name)
        nodes[name] = cluster.add_node(wait=False, **order)
    elif name := order.get("kill"):
        cluster.remove_node(nodes.pop(name), allow_graceful=False)
    else:
        from ray.autoscaler.v2.sdk import get_cluster_resource_state

        state = get_cluster_resource_state(ray._raylet.GcsClient(cluster.address))
        answer = sum(each.count for each in state.pending_resource_requests)
    print(json.dumps(answer), flush=True)

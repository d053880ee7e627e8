"""The only uses of Ray's internals, made only on the releases that they are known to work on."""

from importlib import metadata
from typing import Any

_OLDEST, _NEWEST = (2, 55), (2, 61)


def is_known_release() -> bool:
    major, minor = metadata.version("ray").split(".")[:2]
    return _OLDEST <= (int(major), int(minor)) <= _NEWEST


def listening_on(host: str | None) -> dict[str, Any]:
    """Arguments for `ray.init`. `ray start` has a flag for this, but adds a Ray Client server."""
    return {"_node_ip_address": host} if host and is_known_release() else {}


def reread_environment() -> None:
    """Ray reads its loopback and sign-in variables once, and has no public way to do so again.

    A notebook may have imported it before a search, and may join another cluster afterwards.
    """
    if not is_known_release():
        return
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader, Config

    ray_constants.ENABLE_RAY_CLUSTER = ray_constants.env_bool(
        ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, not ray_constants.IS_WINDOWS_OR_OSX
    )
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()

"""The only calls into Ray's internals, made only on releases that they were tested with.

Ray reads its loopback and sign-in variables once in a process. A notebook may have imported it
before a search, and may join another cluster afterwards. Ray has no public way to read them again.
"""

from importlib import metadata

_OLDEST, _NEWEST = (2, 55), (2, 61)


def is_known_release() -> bool:
    major, minor = metadata.version("ray").split(".")[:2]
    return _OLDEST <= (int(major), int(minor)) <= _NEWEST


def reread_environment() -> None:
    if not is_known_release():
        return
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader, Config

    ray_constants.ENABLE_RAY_CLUSTER = ray_constants.env_bool(
        ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, not ray_constants.IS_WINDOWS_OR_OSX
    )
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()

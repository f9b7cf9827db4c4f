"""The `sys` and `dev` of made-up nodes, for `--root`."""

from support.audit_inputs import put

MI210 = {"gfx_target_version": 90010, "simd_count": 416, "num_xcc": 1, "device_id": 29711}
MI250X = {"gfx_target_version": 90010, "simd_count": 440, "num_xcc": 1, "device_id": 29704}
MI300X = {"gfx_target_version": 90402, "simd_count": 1216, "num_xcc": 8, "device_id": 29857}
MI300X_CPX = MI300X | {"simd_count": 152, "num_xcc": 1}
MI325X = MI300X | {"device_id": 29861}
MI350X = {"gfx_target_version": 90500, "simd_count": 1024, "num_xcc": 8, "device_id": 30112}
RX7900 = {"gfx_target_version": 110000, "simd_count": 192}
RX6700 = {"gfx_target_version": 100301, "simd_count": 80}
RAPHAEL = {"gfx_target_version": 100306, "simd_count": 4}
STRIX_HALO = {"gfx_target_version": 110501, "simd_count": 80, "wave_front_size": 32, "lds_size_in_kb": 64}

NODES = "sys/class/kfd/kfd/topology/nodes"


def node(root, *gpus, cpus=2, driver=None):
    for number, values in enumerate([{"cpu_cores_count": 64, "simd_count": 0}] * cpus + list(gpus)):
        if values["simd_count"]:
            minor = 128 + number - cpus
            values = {"cpu_cores_count": 0, "drm_render_minor": minor, "location_id": 256 * (number + 1)} | values
            put(root / f"dev/dri/renderD{minor}", "")
        put(root / NODES / str(number) / "properties", "".join(f"{key} {value}\n" for key, value in values.items()))
    put(root / "dev/kfd", "")
    if driver:
        put(root / "sys/module/amdgpu/version", f"{driver}\n")
    return root


def with_live_driver(root):
    """Makes `dev/kfd` a character device that a stand-in runtime can hold open, and gives its path."""
    (root / "dev/kfd").unlink()
    (root / "dev/kfd").symlink_to("/dev/full")
    return root / "dev/kfd"

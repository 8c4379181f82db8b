"""A guest that is only Debian's kernel and a RAM disk, with Soft-RoCE and this machine's RDMA programs."""

import platform
import re
import shutil
import subprocess
import unittest
from pathlib import Path

PROGRAMS = ["rdma", "ib_write_bw", "ibv_rc_pingpong"]

# In the order of their dependencies. A kernel may have some built in.
MODULES = """virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci failover net_failover virtio_net
    crc32_generic udp_tunnel ip6_udp_tunnel ib_core ib_uverbs rdma_rxe""".split()

# The kernel passes $address and $mtu on from its command line.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
for module in /modules/*; do insmod $module; done
echo 1 > /proc/sys/net/ipv6/conf/eth0/disable_ipv6
ip link set eth0 mtu $mtu up
ip address add $address/24 dev eth0
rdma link add rxe0 type rxe netdev eth0
sh -e /script && echo "script succeeded"
poweroff -f
"""


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout.decode()


def unpacked(package, cache):
    """Installing a kernel would change how this machine boots."""
    folder = cache / package
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        output_of("apt-get", "-o", "APT::Sandbox::User=root", "download", package, cwd=cache)
        archive, = cache.glob(f"{package}_*.deb")
        output_of("dpkg-deb", "--extract", archive, cache / "unpacking")
        (cache / "unpacking").rename(folder)
        archive.unlink()
    return folder


def copy_in(root, path):
    target = root / Path(path).relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, target)


def build(folder, cache, script):
    """Returns QEMU's command for a guest that runs the shell script and ends. Raises SkipTest."""
    for program in ["apt-get", "qemu-system-x86_64", *PROGRAMS]:
        if not shutil.which(program):
            raise unittest.SkipTest(f"{program} is not installed")
    depends = subprocess.run(["apt-cache", "depends", "linux-image-amd64"], capture_output=True, text=True).stdout
    if platform.machine() != "x86_64" or not (package := re.search(r"linux-image-\d\S+", depends)):
        raise unittest.SkipTest("this needs Debian's package lists, on x86-64")
    kernel = unpacked(package[0], cache)
    busybox = next(unpacked("busybox-static", cache).rglob("bin/busybox"))

    root = folder / "root"
    for name in ("bin", "modules"):
        (root / name).mkdir(parents=True)
    for program in [busybox, *map(shutil.which, PROGRAMS)]:
        shutil.copy(program, root / "bin")
    provider = next(Path("/usr/lib/x86_64-linux-gnu/libibverbs").glob("librxe-*.so"))
    libraries = re.findall(r"(/\S+) \(0x", output_of("ldd", provider, *map(shutil.which, PROGRAMS)))
    for path in {provider, "/etc/libibverbs.d/rxe.driver", *libraries}:
        copy_in(root, path)
    modules = {path.name.partition(".")[0]: path for path in kernel.rglob("*.ko*")}
    for number, name in enumerate(name for name in MODULES if name in modules):
        shutil.copy(modules[name], root / f"modules/{number:02}-{modules[name].name}")
    (root / "script").write_text(script)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    with open(folder / "initrd", "wb") as initrd:
        subprocess.run([busybox, "cpio", "-o", "-H", "newc"], cwd=root, input=names.encode(), stdout=initrd, check=True)
    return ["qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot", "-m", "256",
            "-kernel", next(kernel.rglob("vmlinuz-*")), "-initrd", folder / "initrd"]

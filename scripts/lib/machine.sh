# shellcheck shell=bash
# The part of scripts/services that builds a virtual machine's disk: Debian with systemd and the programs of a Kubernetes node.

kubernetes_version=1.34.3
machine=${kafka_jars%/*}/machine-$kubernetes_version
machine_packages=linux-image-cloud-amd64,systemd-sysv,dbus,sudo,openssl,curl,fish,zsh,iproute2,busybox-static,etcd-server,containerd,containernetworking-plugins

install_machine() {
  local work
  has qemu-system-x86_64 || install_with_apt qemu-system-x86 || fail "the virtual machine needs qemu-system-x86_64"
  [[ ! -d $machine ]] || return 0
  [[ $EUID == 0 && $(uname -sm) == "Linux x86_64" ]] || fail "building the virtual machine needs root, on Linux for amd64"
  has debootstrap || install_with_apt debootstrap || fail "building the virtual machine needs debootstrap"
  echo "Building a virtual machine in $machine."
  mkdir -p "${machine%/*}"
  work=$(mktemp -d "$machine.XXXXXX")
  mkdir "$work/machine"
  # With mounts of its own, a failure cannot leave this system's /proc inside what is then deleted.
  unshare --mount debootstrap --variant=minbase --include=$machine_packages bookworm "$work/root" &&
    fetch_from_conda "$work/env" kubernetes-{server,node,client}=$kubernetes_version &&
    cp "$work"/env/bin/{kube-apiserver,kube-controller-manager,kube-scheduler,kubelet,kubectl} "$work/root/usr/local/bin/" &&
    cp "$work"/root/boot/vmlinuz-* "$work/machine/kernel" && cp "$work"/root/boot/initrd.img-* "$work/machine/initrd" &&
    mkfs.ext4 -q -d "$work/root" "$work/machine/disk" 4G && mv "$work/machine" "$machine" || true
  rm -rf "$work"
  [[ -d $machine ]] || fail "the virtual machine could not be built; check that Debian and conda-forge can be reached"
}

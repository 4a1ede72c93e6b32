# shellcheck shell=bash
# Starts Kubernetes with one node, a volume in /volume, and an image of the binary. etcd and containerd are already running.

mkdir -p /cluster /volume /etc/cni/net.d
ip address add 192.0.2.1/32 dev lo
openssl genrsa -out /cluster/accounts.key 2048
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >/cluster/tokens
export KUBECONFIG=/cluster/config
kubectl config set-cluster node --server https://127.0.0.1:6443 --insecure-skip-tls-verify
kubectl config set-credentials admin --token "$token"
kubectl config set-context node --cluster node --user admin
kubectl config use-context node

# image NAME PROGRAM COMMAND imports an image that has only that program, on its path.
image() {
  local folder
  folder=$(mktemp -d)
  install -D "$2" "$folder/root/usr/bin/${2##*/}"
  tar -C "$folder/root" -cf "$folder/layer.tar" usr
  printf '{"architecture":"amd64","os":"linux","config":{"Env":["PATH=/usr/bin"],"Cmd":%s},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$3" "$(sha256sum <"$folder/layer.tar" | cut -d' ' -f1)" >"$folder/config.json"
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$1" >"$folder/manifest.json"
  tar -C "$folder" -c manifest.json config.json layer.tar | ctr --namespace k8s.io images import -
}

cat >/etc/containerd/config.toml <<TOML
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.example.com/pause:1"
cni.bin_dir = "/usr/lib/cni"
TOML
echo '{"cniVersion":"0.4.0","name":"pods","plugins":[{"type":"ptp","ipam":{"type":"host-local","subnet":"198.51.100.0/24","routes":[{"dst":"0.0.0.0/0"}]}}]}' >/etc/cni/net.d/pods.conflist
systemctl restart containerd
image registry.example.com/pause:1 /bin/busybox '["busybox","sleep","86400"]'
image "$(awk '$1 == "image:" { print $2 }' deploy/kubernetes.yaml)" reprise '["reprise"]'

systemd-run --unit api --property Restart=always kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir /cluster --token-auth-file /cluster/tokens \
  --bind-address 127.0.0.1 --advertise-address 192.0.2.1 --service-cluster-ip-range 203.0.113.0/24 --kubelet-preferred-address-types InternalIP \
  --service-account-issuer https://node --service-account-key-file /cluster/accounts.key --service-account-signing-key-file /cluster/accounts.key
await '^ok$' kubectl get --raw /readyz
systemd-run --unit controllers kube-controller-manager --kubeconfig $KUBECONFIG --leader-elect=false --secure-port 0 \
  --controllers statefulset,serviceaccount,persistentvolume-binder,nodelifecycle
systemd-run --unit scheduler kube-scheduler --kubeconfig $KUBECONFIG --leader-elect=false --secure-port 0
systemd-run --unit kubelet kubelet --kubeconfig $KUBECONFIG --hostname-override node --node-ip 192.0.2.1 --resolv-conf ''

await default kubectl get serviceaccount default
kubectl label namespace default pod-security.kubernetes.io/enforce=restricted
kubectl apply --filename - <<YAML
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume}
spec:
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteOnce]
  local: {path: /volume}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]
YAML
await ' Ready ' kubectl get node node

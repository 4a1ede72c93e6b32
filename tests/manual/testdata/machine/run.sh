#!/bin/bash
# Runs as root in a virtual machine that has no network, in a folder with the binary, deploy/, shop/ and the manual's commands.
set -euo pipefail
export HOME=/root

# typed PATTERN prints the manual's commands that match, and ticks them off.
typed() {
  grep -E -- "$1" commands | tee -a ticked
}

enter() {
  local lines
  lines=$(typed "$1")
  bash -euxo pipefail -c "$lines"
}

# await PATTERN COMMAND... repeats a command until it prints a match.
await() {
  local deadline=$((SECONDS + 400)) seen
  until seen=$("${@:2}" 2>&1) && grep -Eq -- "$1" <<<"$seen"; do
    ((SECONDS < deadline)) || { echo "${*:2} never printed $1: $seen" && return 1; }
    sleep 2
  done
}

trap 'journalctl --no-pager --lines 60 --output cat | cut -c -400' ERR
install reprise /usr/local/bin/

await '^promote' fish -c "$(typed 'completion fish'); complete --do-complete 'reprise prom'"
await '^_\w*reprise\w*$' zsh -c "autoload compinit; compinit; $(typed 'completion zsh'); print \$_comps[reprise]"
await '^complete .* reprise$' bash -c "$(typed 'completion bash'); complete -p reprise"

cp -R shop /srv/shop
enter '^(useradd|chown|install|echo|systemctl) '
await 'north' cat /srv/shop/out/revenue/current/part-000000.csv
await '[(]running' enter '^sudo '
systemctl kill --signal KILL reprise
await '^1$' systemctl show --value --property NRestarts reprise
await 200 curl --silent --write-out '%{http_code}' localhost:7737/readyz
# A refusal is not tried again.
sed -i 's/sum(/max(/' /srv/shop/shop.sql
systemctl restart reprise || true
await '^4$' systemctl show --value --property ExecMainStatus reprise
await '^failed$' systemctl show --value --property ActiveState reprise

source cluster.sh
sed -e "s|'orders.jsonl'|'/data/orders.jsonl'|" -e "s|'out/|'/data/out/|" shop/shop.sql >shop.sql
sed 's/sum(amount)/sum(amount) + 1/' shop.sql >fixed.sql
cp shop/orders.jsonl /volume/
trap 'kubectl describe pod shop-0 || true; kubectl logs shop-0 || true; journalctl --no-pager --lines 40 --output cat | cut -c -400' ERR
enter '^kubectl (create|apply|rollout) '
await 'north' cat /volume/out/revenue/current/part-000000.csv
enter '^kubectl exec '
await '[1-9][0-9]* changed' kubectl exec shop-0 -- reprise diff
enter '^kubectl port-forward ' &
await 200 curl --silent --write-out '%{http_code}' localhost:7737/readyz
kubectl create configmap shop --from-file=shop.sql=fixed.sql --dry-run=client --output yaml | kubectl replace --filename -
kubectl delete pod shop-0
await 'correct history with it' enter '^kubectl logs '

if grep -vxFf ticked commands; then
  echo "those commands have not been run"
  exit 1
fi
echo "every command has run"

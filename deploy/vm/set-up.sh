#!/usr/bin/env bash
# The part of install.sh that runs on the VM, as root. It installs or upgrades, and keeps the data.
set -euo pipefail
project=$1 domain=$2 region=$3 hosts=$4 backstop=$5 bucket=$6
cd "$(dirname "$0")"

export DEBIAN_FRONTEND=noninteractive
apt-get -o DPkg::Lock::Timeout=300 update -qq
apt-get -o DPkg::Lock::Timeout=300 install -y -qq caddy curl python3-venv unattended-upgrades
id tpuyard > /dev/null 2>&1 || useradd --system --home-dir /var/lib/tpuyard --shell /usr/sbin/nologin tpuyard

# Each version gets a folder of its own, so a failed download leaves the running one as it is.
version=/opt/tpuyard/$(date -u +%Y%m%dT%H%M%S)
python3 -m venv "$version"
"$version/bin/pip" install --quiet --disable-pip-version-check ../..
if systemctl is-active --quiet tpuyard; then
    systemctl start tpuyard-backup # with the old version, since the new one migrates the database
fi

install -d -m 750 -g tpuyard /etc/tpuyard
install -m 640 -g tpuyard /dev/stdin /etc/tpuyard/installed.env << END
# install.sh writes this file again at each run. Put your own settings in local.env, which outranks it.
TPUYARD_PROJECT=$project
TPUYARD_DATA_DIR=/var/lib/tpuyard
TPUYARD_PUBLIC_URL=https://$domain
TPUYARD_TRUSTED_PROXY=127.0.0.1
TPUYARD_SERVICE_ACCOUNTS=$hosts
TPUYARD_BACKSTOP_QUEUE=projects/$project/locations/$region/queues/tpuyard
TPUYARD_BACKSTOP_ACCOUNT=$backstop
BACKUP_BUCKET=$bucket
END
[[ -e /etc/tpuyard/local.env ]] || install -m 640 -g tpuyard /dev/null /etc/tpuyard/local.env
install -m 755 tpuyard.sh /usr/local/bin/tpuyard
install -m 755 back-up.sh /usr/local/bin/tpuyard-back-up
install -m 644 tpuyard.service tpuyard-backup.service tpuyard-backup.timer /etc/systemd/system/
sed "s/tpus.example.com/$domain/" Caddyfile > /etc/caddy/Caddyfile
ln -sfn "$version" /opt/tpuyard/current

systemctl daemon-reload
systemctl enable tpuyard caddy
systemctl restart tpuyard
systemctl reload-or-restart caddy
systemctl enable --now tpuyard-backup.timer
if ! curl --fail --silent --retry 60 --retry-delay 2 --retry-all-errors --output /dev/null http://127.0.0.1:8000/readyz; then
    journalctl --unit tpuyard --lines 30 --no-pager
    exit 1
fi

# Otherwise hosts would run as Compute Engine's default account, which may be an Editor of the project.
if [[ ! -e /etc/tpuyard/defaults-set ]]; then
    echo "service_account: $hosts" | install -m 644 /dev/stdin /etc/tpuyard/first-defaults.yaml
    tpuyard defaults set /etc/tpuyard/first-defaults.yaml
    touch /etc/tpuyard/defaults-set
fi
find /opt/tpuyard -mindepth 1 -maxdepth 1 -type d | sort | head -n -2 | xargs --no-run-if-empty rm -r

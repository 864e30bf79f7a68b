#!/usr/bin/env bash
# Takes a Google Cloud project to a lasting installation of this checkout's last commit.
# Run it again to upgrade or to change an option: it makes only what is missing, and deletes nothing.
set -euo pipefail

usage() {
    cat << 'END'
Usage: deploy/install.sh --project ID --domain NAME [OPTION]...

  --project ID      A project that has billing, and that you own
  --domain NAME     Where people reach tpuyard, such as tpus.example.com
  --zone ZONE       Where its VM, backups and backstop queue are  [default: us-central1-a]
  --region REGION   One in which hosts without an external address need NAT. May be repeated
  --ssh-from CIDR   Who may reach the ssh port of TPUs  [default: 0.0.0.0/0]
  --compute         Also grant the rights for TPUs on Compute Engine, such as TPU7x
  --dry-run         Print what an empty project would get, and call nothing
END
}

fail() {
    echo "install.sh: $1" >&2
    exit "${2:-1}"
}

check() { [[ $2 =~ ^$3$ ]] || fail "$1 must look like $4. See --help." 2; }

project='' domain='' zone=us-central1-a regions=() ssh_from=0.0.0.0/0 compute='' dry_run=''
while (($#)); do
    if [[ $1 =~ ^--(project|domain|zone|region|ssh-from)$ ]] && (($# < 2)); then fail "$1 needs a value." 2; fi
    case $1 in
        --project) project=$2 && shift ;;
        --domain) domain=$2 && shift ;;
        --zone) zone=$2 && shift ;;
        --region) check --region "$2" '[a-z]+-[a-z]+[0-9]+' us-east5 && regions+=("$2") && shift ;;
        --ssh-from) ssh_from=$2 && shift ;;
        --compute) compute=yes ;;
        --dry-run) dry_run=yes ;;
        -h | --help) usage && exit ;;
        *) fail "There is no option $1. See --help." 2 ;;
    esac
    shift
done
check --project "$project" '[a-z][a-z0-9-]{4,28}[a-z0-9]' my-lab-123
check --domain "$domain" '([a-z0-9-]+\.)+[a-z0-9-]+' tpus.example.com
check --zone "$zone" '[a-z]+-[a-z]+[0-9]+-[a-z]' us-central1-a
check --ssh-from "$ssh_from" '[0-9.]+/[0-9]+' 203.0.113.0/24

checkout=$(cd "$(dirname "$0")/.." && pwd)
home_region=${zone%-*}
service=tpuyard@$project.iam.gserviceaccount.com
hosts=tpu-hosts@$project.iam.gserviceaccount.com
backstop=tpuyard-backstop@$project.iam.gserviceaccount.com
bucket=gs://$project-tpuyard-backups
iap=35.235.240.0/20 # where Google's tunnel for ssh comes from

step() { printf '\n# %s\n' "$1"; }

# Runs a gcloud command that changes something. A dry run only prints it.
run() {
    printf 'gcloud'
    printf ' %q' "$@" --project "$project" | sed 's/\\,/,/g'
    printf '\n'
    [[ $dry_run ]] || gcloud "$@" --project "$project" --quiet
}

# A new API, account or VM takes a minute or two to be usable.
patiently() {
    local try
    for try in {1..11}; do
        "$@" && return
        echo "Try $try of 12 failed. Waiting 10 s." >&2
        sleep 10
    done
    "$@"
}

exists() { [[ ! $dry_run ]] && gcloud "$@" --project "$project" --quiet > /dev/null 2>&1; }

# Prints one field of a resource. A dry run prints the stand-in.
field() {
    local stand_in=$1 name=$2
    shift 2
    if [[ $dry_run ]]; then echo "$stand_in"; else gcloud "$@" --project "$project" --quiet --format "value($name)"; fi
}

# ensure 'GROUP' NAME 'FLAGS THAT SAY WHERE' [FLAG OF CREATE]...
ensure() {
    local group where name=$2
    read -ra group <<< "$1"
    read -ra where <<< "$3"
    shift 3
    exists "${group[@]}" describe "$name" ${where[@]+"${where[@]}"} \
        || run "${group[@]}" create "$name" ${where[@]+"${where[@]}"} "$@"
}

account() {
    exists iam service-accounts describe "$1" || run iam service-accounts create "${1%@*}" --display-name "$2"
}

# Keeps any permission that somebody has added since.
role() {
    local name=$1 permissions
    shift
    permissions=$(IFS=, && echo "$*")
    if exists iam roles describe "$name"; then
        run iam roles update "$name" --add-permissions "$permissions" --format none
    else
        run iam roles create "$name" --title "$name" --permissions "$permissions" --format none
    fi
}

grant() {
    patiently run projects add-iam-policy-binding "$project" \
        --member "serviceAccount:$1" --role "$2" --condition None --format none
}

may_act_as() {
    patiently run iam service-accounts add-iam-policy-binding "$2" \
        --member "serviceAccount:$1" --role roles/iam.serviceAccountUser --condition None --format none
}

[[ $dry_run ]] || command -v gcloud > /dev/null || fail "gcloud is not on the PATH."
git -C "$checkout" rev-parse --verify --quiet HEAD > /dev/null || fail "$checkout is not a git checkout."
number=$(field PROJECT_NUMBER projectNumber projects describe "$project")

step "APIs"
run services enable cloudresourcemanager.googleapis.com cloudtasks.googleapis.com compute.googleapis.com \
    iam.googleapis.com iap.googleapis.com storage.googleapis.com tpu.googleapis.com
patiently run compute tpus tpu-vm service-identity create --zone us-central1-b # one agent serves all zones

step "Accounts"
account "$service" "tpuyard's service"
account "$hosts" "What the hosts of TPUs run as"
account "$backstop" "Deletes expired TPUs while tpuyard is down"
role tpuyard tpu.{acceleratortypes,locations,operations,runtimeversions}.{get,list} \
    tpu.nodes.{create,delete,get,list,update,start,stop,reset,performMaintenance,simulateMaintenanceEvent} \
    compute.projects.get compute.routers.list compute.subnetworks.get
role tpuyardBackstop tpu.nodes.delete
if [[ $compute ]]; then
    role tpuyardBackstopCompute compute.{instances,instanceGroups,instanceGroupManagers,instanceTemplates,resourcePolicies}.delete
    grant "$backstop" "projects/$project/roles/tpuyardBackstopCompute"
    grant "$service" roles/compute.instanceAdmin.v1
fi
grant "$service" "projects/$project/roles/tpuyard"
grant "$backstop" "projects/$project/roles/tpuyardBackstop"
grant "$hosts" roles/logging.logWriter
grant "$hosts" roles/monitoring.metricWriter
may_act_as "$service" "$hosts"
may_act_as "$service" "$backstop"
may_act_as "service-$number@gcp-sa-cloudtasks.iam.gserviceaccount.com" "$backstop"

step "The backstop's queue"
# A TPU that is being built refuses to be deleted, so a task is retried for about a day.
ensure 'tasks queues' tpuyard "--location $home_region" \
    --max-attempts 100 --min-backoff 60s --max-backoff 900s --max-doublings 4 --max-dispatches-per-second 5
for name in enqueuer taskDeleter viewer; do
    patiently run tasks queues add-iam-policy-binding tpuyard --location "$home_region" \
        --member "serviceAccount:$service" --role "roles/cloudtasks.$name" --format none
done

step "The network of TPUs"
# A request that names none gets the subnet `default` of its region, which this mode makes everywhere.
ensure 'compute networks' default '' --subnet-mode auto
ensure 'compute firewall-rules' tpuyard-between-hosts '' --network default --source-ranges 10.128.0.0/9 --allow tcp,udp,icmp
ensure 'compute firewall-rules' tpuyard-ssh-to-hosts '' --network default --source-ranges "$iap" --allow tcp:22
run compute firewall-rules update tpuyard-ssh-to-hosts --source-ranges "$ssh_from,$iap"
if [[ $ssh_from != 0.0.0.0/0 ]] && exists compute firewall-rules describe default-allow-ssh; then
    echo "Google's rule default-allow-ssh still lets anybody reach port 22. Delete it for --ssh-from to hold." >&2
fi
for region in ${regions[@]+"${regions[@]}"}; do
    run compute networks subnets update default --region "$region" --enable-private-ip-google-access
    ensure 'compute routers' tpuyard "--region $region" --network default
    ensure 'compute routers nats' tpuyard "--router tpuyard --region $region" \
        --auto-allocate-nat-external-ips --nat-all-subnet-ip-ranges
done

step "The service's own network, apart from people's code"
ensure 'compute networks' tpuyard '' --subnet-mode custom
ensure 'compute networks subnets' tpuyard "--region $home_region" --network tpuyard --range 10.0.0.0/28
ensure 'compute firewall-rules' tpuyard-web '' --network tpuyard --source-ranges 0.0.0.0/0 --allow tcp:80,tcp:443
ensure 'compute firewall-rules' tpuyard-ssh '' --network tpuyard --source-ranges "$iap" --allow tcp:22
ensure 'compute addresses' tpuyard "--region $home_region"
address=$(field ADDRESS address compute addresses describe tpuyard --region "$home_region")

step "Backups"
ensure 'storage buckets' "$bucket" '' --location "$home_region" --uniform-bucket-level-access \
    --public-access-prevention --lifecycle-file "$checkout/deploy/vm/backups.json"
for name in objectCreator objectViewer; do
    patiently run storage buckets add-iam-policy-binding "$bucket" \
        --member "serviceAccount:$service" --role "roles/storage.$name" --condition None --format none
done

step "The VM"
# A second one would be a second installation, with a database of its own.
found=$(field '' 'zone.basename()' compute instances list --filter 'name~^tpuyard$')
[[ ${found:-$zone} == "$zone" ]] || fail "The VM tpuyard is in $found. Give that as --zone."
[[ $found ]] || run compute instances create tpuyard --zone "$zone" --machine-type e2-small \
    --image-family debian-12 --image-project debian-cloud --boot-disk-size 30GB --boot-disk-type pd-balanced \
    --no-boot-disk-auto-delete --deletion-protection --shielded-secure-boot --subnet tpuyard --address "$address" \
    --service-account "$service" --scopes cloud-platform --metadata enable-oslogin=TRUE

step "tpuyard itself"
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
git -C "$checkout" archive --output "$folder/tpuyard.tar" HEAD
vm=(--zone "$zone" --tunnel-through-iap)
patiently run compute scp "$folder/tpuyard.tar" tpuyard:tpuyard.tar "${vm[@]}"
set_up="deploy/vm/set-up.sh $project $domain $home_region $hosts $backstop $bucket"
run compute ssh tpuyard "${vm[@]}" --command \
    "rm -rf tpuyard-source && mkdir tpuyard-source && tar -xf tpuyard.tar -C tpuyard-source && sudo bash tpuyard-source/$set_up"

on_vm="gcloud compute ssh tpuyard --project $project ${vm[*]} --command"
cat << END

# What is left for you
# 1. Point an A record for $domain at $address. Its certificate follows by itself.
# 2. Check everything:  $on_vm 'sudo tpuyard doctor'
# 3. Get a token:       $on_vm 'sudo tpuyard admin-token'
# 4. Sign in with it at https://$domain
END

#!/bin/sh
# Copies the database to the bucket.
set -eu
folder=$(mktemp -d -p /var/tmp)
trap 'rm -r "$folder"' EXIT
file=$folder/tpuyard-$(date -u +%Y%m%dT%H%M%S).db
tpuyard backup "$file"
# A parallel upload would need the right to delete, which the service does not have.
CLOUDSDK_CONFIG=$folder/gcloud CLOUDSDK_STORAGE_PARALLEL_COMPOSITE_UPLOAD_ENABLED=false \
    gcloud storage cp "$file" "$BACKUP_BUCKET/"

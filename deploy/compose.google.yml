# Google Cloud in place of the emulator:
#   docker compose -f docker-compose.yml -f deploy/compose.google.yml up -d
# On Compute Engine the machine's own service account is used. Elsewhere, see docs/operations.md.
name: tpuyard-google # volumes of its own, since a database belongs to one cloud

x-google: &google
  environment:
    TPUYARD_PROJECT: ${TPUYARD_PROJECT:?set it to your Google Cloud project's id}
    TPU_EMULATOR_HOST: ""
    TPU_EMULATOR_REST_HOST: ""

services:
  web: *google
  worker: *google
  scheduler: *google
  migrate: *google
  emulator: !reset null

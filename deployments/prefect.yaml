# The deployments of one region. `oceancast serve` takes its schedules from this file too.
#
#   export OCEANCAST_REGION=tasman-sea            # `name` in the config
#   export OCEANCAST_CONFIG=/regions/region.toml  # as the workers see it
#   export OCEANCAST_POOL=oceancast OCEANCAST_TRAINING_POOL=oceancast
#   prefect --no-prompt deploy --all --prefect-file deployments/prefect.yaml
name: oceancast
pull: [] # workers have the package installed

definitions:
  region: &region
    name: "{{ $OCEANCAST_REGION }}"
    parameters: { config: "{{ $OCEANCAST_CONFIG }}" }
    work_pool: { name: "{{ $OCEANCAST_POOL }}" }
    concurrency_limit: { limit: 1, collision_strategy: ENQUEUE }
  # Late runs of these would all do the same, so one goes ahead and the rest are cancelled.
  upkeep: &upkeep
    <<: *region
    concurrency_limit: { limit: 1, collision_strategy: CANCEL_NEW }
  cycle: &cycle
    <<: *region
    parameters: { config: "{{ $OCEANCAST_CONFIG }}", fine_tune: false }

deployments:
  # Copernicus updates near 12:00 UTC. The morning run picks up other sources, and a late day.
  - <<: *cycle
    entrypoint: oceancast.flows.cycle.physics_cycle
    schedules: [{ cron: "10 6,14 * * *" }]

  # NASA has no fixed day for a month's files, and a check that finds nothing is cheap.
  - <<: *cycle
    entrypoint: oceancast.flows.cycle.colour_cycle
    schedules: [{ cron: "40 7 * * *" }]

  # Daily, since it does nothing until a week of data is new or a trial can be decided.
  - <<: *upkeep
    entrypoint: oceancast.flows.upkeep.fine_tune
    work_pool: { name: "{{ $OCEANCAST_TRAINING_POOL }}" }
    schedules: [{ cron: "0 2 * * *" }]

  - <<: *region
    entrypoint: oceancast.flows.cycle.backfill

  # A cycle sends its own alerts at once. This retries what an endpoint did not take.
  - <<: *upkeep
    entrypoint: oceancast.flows.upkeep.deliver
    schedules: [{ cron: "*/15 * * * *" }]

  - <<: *upkeep
    entrypoint: oceancast.flows.upkeep.housekeeping
    schedules: [{ cron: "30 3 * * 0" }]

  - <<: *upkeep
    entrypoint: oceancast.flows.upkeep.watchdog
    schedules: [{ cron: "50 */3 * * *" }]

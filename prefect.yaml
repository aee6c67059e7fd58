# For `prefect deploy --all`, where a Prefect worker runs the flows in place of `canalscan serve`.
# It reads CANALSCAN_ROOT, CANALSCAN_STORE and CANALSCAN_SCHEDULER. See docs/operations.md.
name: canalscan
pull: []  # the flows come from the installed package

definitions:
  pool: &pool
    name: canalscan
    work_queue_name: store  # give it a concurrency limit of 1, and each store a queue of its own
  flights: &flights
    root: "{{ $CANALSCAN_ROOT }}"
    out: "{{ $CANALSCAN_STORE }}"
    settings:
      scheduler: "{{ $CANALSCAN_SCHEDULER }}"

deployments:
  - name: store
    entrypoint: canalscan.flows.deployments.campaign
    parameters: *flights
    schedules:
      - cron: "0 2 * * *"
        timezone: Asia/Shanghai
    concurrency_limit: { limit: 1, collision_strategy: CANCEL_NEW }
    work_pool: *pool

  - name: store
    entrypoint: canalscan.flows.deployments.backfill
    parameters: *flights
    concurrency_limit: 1
    work_pool: *pool

  - name: store
    entrypoint: canalscan.flows.deployments.validate
    parameters:
      detections: "{{ $CANALSCAN_STORE }}"
      out: "{{ $CANALSCAN_STORE }}/validation"
    concurrency_limit: 1
    work_pool: *pool

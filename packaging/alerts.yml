# Prometheus alert rules for evenping. They expect its scrape job to be named evenping.
groups:
  - name: evenping
    rules:
      - alert: EvenpingDown
        expr: up{job="evenping"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The agent on {{ $labels.instance }} does not answer"
          description: "Players may be undelayed. See systemctl status evenping."

      - alert: EvenpingNotHolding
        expr: evenping_device_fault == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Packets on {{ $labels.device }} are not held"
          description: "Players are undelayed. Run evenping doctor."

      - alert: EvenpingDropsPackets
        expr: increase(evenping_device_dropped_packets_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Packets on {{ $labels.device }} are dropped"
          description: "Look for a flood, or for changed limits on fq."

      - alert: EvenpingKeepsRepairing
        expr: increase(evenping_device_repairs_total[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "Something keeps undoing the datapath on {{ $labels.device }}"
          description: "Find the program that resets the device's qdiscs or filters."

      - alert: EvenpingOutOfRoom
        expr: increase(evenping_device_unlearned_packets_total[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Some players on {{ $labels.device }} find no room in the maps"
          description: "See evenping status."

      - alert: EvenpingServerUnreachable
        expr: evenping_server_state{state=~"down|refused"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The rcon of {{ $labels.server }} is {{ $labels.state }}"
          description: "Its players are undelayed. Run evenping doctor."

      - alert: EvenpingPollsFail
        expr: rate(evenping_server_poll_errors_total[10m]) / rate(evenping_server_polls_total[10m]) > 0.25 < 0.95
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the polls of {{ $labels.server }} fail"
          description: "Another tool may be using up the server's rcon limit."

      - alert: EvenpingDelayNotApplied
        expr: >-
          evenping_server_shortfall_seconds > 0.005
          or sum without (reason) (evenping_server_players{reason=~"not_applied|not_delayable"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A player on {{ $labels.server }} does not get their delay"
          description: "See evenping status, and check interface and game_port."

      - alert: EvenpingPlayerAboveTarget
        expr: evenping_server_above_target_seconds > 0
        labels: {severity: warning}
        annotations:
          summary: "A player on {{ $labels.server }} is {{ $value | humanizeDuration }} above the locked or fixed target"
          description: "The match is not level. See evenping status, and wait for the line or raise the target."

      - alert: EvenpingFindsNoContainers
        expr: evenping_discovery_error == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The agent on {{ $labels.instance }} does not notice containers that start or stop"
          description: "Those that it knows keep their delays. evenping status says why."

      - alert: EvenpingContainerRefused
        expr: evenping_refused_containers > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A container on {{ $labels.instance }} is not equalized"
          description: "evenping status says which, and why."

      - alert: EvenpingConfigRefused
        expr: evenping_config_error == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The agent on {{ $labels.instance }} refused its config file"
          description: "It runs on the old settings, and would not start after a reboot. evenping status says why."

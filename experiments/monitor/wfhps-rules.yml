# Prometheus rules that pass the alerts of `wfhps monitor --prometheus FILE` on to Alertmanager.
# List this file under rule_files in prometheus.yml.
groups:
  - name: wfhps
    rules:
      - alert: NodeAnomaly
        expr: wfhps_feature_alert == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feature }} is unusual on {{ $labels.node }}"
      - alert: NodeSilent
        expr: wfhps_node_silent == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.node }} has stopped sending telemetry"
      - alert: SensorSilent
        expr: wfhps_feature_silent == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feature }} has no readings on {{ $labels.node }}"
      - alert: TelemetryMonitorStopped
        expr: >-
          time() - wfhps_monitor_updated_timestamp_seconds > 300
          or absent(wfhps_monitor_updated_timestamp_seconds)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The telemetry monitor is not updating its metrics

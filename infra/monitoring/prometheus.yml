# Make the token with: (umask 077; nightrun token create prometheus --role viewer > nightrun.token)
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: nightrun
    metrics_path: /api/v1/metrics
    authorization:
      credentials_file: nightrun.token
    static_configs:
      # Every gateway. Each gives the same figures, and the rules count them once.
      - targets: ["127.0.0.1:7420"]

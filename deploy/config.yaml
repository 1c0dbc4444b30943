control: /run/egress-gateway/control.sock
audit_log: /var/log/egress-gateway/audit.jsonl
runs:
  broker_folder: /run/egress-gateway

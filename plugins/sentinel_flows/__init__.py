"""Sources for flow records: Argus, nfdump, AWS VPC flow logs, NetFlow and IPFIX."""

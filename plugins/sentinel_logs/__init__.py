"""Sources for the logs of Zeek and Suricata."""

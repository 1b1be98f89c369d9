"""The published data sets whose files have no header, and KDD's attack families."""

from collections.abc import Sequence

KDD_FEATURES = (
    "duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot "
    "num_failed_logins logged_in num_compromised root_shell su_attempted num_root num_file_creations "
    "num_shells num_access_files num_outbound_cmds is_host_login is_guest_login count srv_count "
    "serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate diff_srv_rate "
    "srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate dst_host_diff_srv_rate "
    "dst_host_same_src_port_rate dst_host_srv_diff_host_rate dst_host_serror_rate "
    "dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate"
)

# Spelt as in the UCI file, so that a model trained on one copy reads the other.
OBS_COLUMNS = (
    "Node,Utilised Bandwith Rate,Packet Drop Rate,Full_Bandwidth,Average_Delay_Time_Per_Sec,"
    "Percentage_Of_Lost_Pcaket_Rate,Percentage_Of_Lost_Byte_Rate,Packet Received  Rate,of Used_Bandwidth,"
    "Lost_Bandwidth,Packet Size_Byte,Packet_Transmitted,Packet_Received,Packet_lost,Transmitted_Byte,"
    "Received_Byte,10-Run-AVG-Drop-Rate,10-Run-AVG-Bandwith-Use,10-Run-Delay,Node Status,Flood Status,Class"
)

_FAMILIES = {
    "normal": "",
    "dos": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm",
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "r2l": "ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy "
    "warezclient warezmaster worm xlock xsnoop",
    "u2r": "buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm",
}
KDD_CLASS = {name: family for family, names in _FAMILIES.items() for name in [family, *names.split()]}


def names_by_shape(row: Sequence[str]) -> list[str] | None:
    """The column names, if this is a row of KDD'99, NSL-KDD or the OBS data."""
    if len(row) in (41, 42, 43) and row[1].lower() in ("tcp", "udp", "icmp"):
        return [*KDD_FEATURES.split(), "label", "difficulty"][: len(row)]
    if len(row) == 22 and row[19].strip("'") in ("B", "NB", "P NB"):
        return OBS_COLUMNS.split(",")
    return None

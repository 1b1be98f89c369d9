"""How ra and nfdump spell protocols and TCP flags."""

# Each list is in the order of the protocols' numbers, from 0. A dash is a number without a name of its own.
RA = """
ip icmp igmp ggp ipnip st2 tcp cbt egp igp bbn-rcc nvp pup argus emcon xnet chaos udp mux dcn hmp prm xns-idp
trunk-1 trunk-2 leaf-1 leaf-2 rdp irtp iso-tp4 netblt mfe-nsp merit-inp sep 3pc idpr xtp ddp idpr-cmtp tp++ il
ipv6 sdrp ipv6-route ipv6-frag idrp rsvp gre mhrp bna esp ah i-nlsp swipe narp mobile tlsp skip ipv6-icmp
ipv6-no ipv6-opts - cftp - sat-expak kryptolan rvd ippc - sat-mon visa ipcv cpnx cphb wsn pvp br-sat-mon
sun-nd wb-mon wb-expak iso-ip vmtp secure-vmtp vines ttp nsfnet-igp dgp tcf eigrp ospf sprite-rpc larp mtp
ax.25 ipip micp aes-sp3-d etherip encap pri-enc gmtp ifmp pnni pim aris scps qnx a/n ipcomp snp compaq-peer
ipx-n-ip vrrp pgm zero l2tp ddx iatp stp srp uti smp sm ptp isis fire crtp crudp sccopmce iplt sps pipe sctp
fc
"""
NFDUMP = """
- icmp igmp ggp ipip st tcp cbt egp igp bbn nvpii pup argus encom xnet chaos udp mux dcn hmp prm xns trnk1
trnk2 leaf1 leaf2 rdp irtp iso-4 netbk mfesp meinp dccp 3pc idpr xtp ddp - tp++ il ipv6 sdrp rte6 frag6 idrp
rsvp gre mhrp bna esp ah inlsp swipe narp mobil tlsp skip icmp6 nohe6 opts6 host cftp net satnt klan rvd ippc
fs satm visa ipcv cpnx cphb wsn pvp bsatm sunnd wbmon wbexp isoip vmtp svmtp vines ttp nsigp dgp tcf eigrp
ospf s-rpc larp mtp ax.25 os micp sccsp ethip encap - gmtp ifmp pnni pim aris scps qnx a/n ipcmp snp cpqpp
ipxip vrrp pgm 0hop l2tp ddx iatp stp srp uti smp sm ptp isis4 fire crtp crudp - iplt sps pipe sctp fc - mhead
udp-l mpls
"""
FLAG_BITS = {letter: 1 << at for at, letter in enumerate("FSRPAUEC")} | {"7": 64, "8": 128, ".": 0}


def protocol_numbers(names: str) -> dict[str, int]:
    named = {name: number for number, name in enumerate(names.split()) if name != "-"}
    return named | {str(number): number for number in range(256)}


def flag_bits(letters: str) -> int:
    return sum(FLAG_BITS[letter] for letter in set(letters))

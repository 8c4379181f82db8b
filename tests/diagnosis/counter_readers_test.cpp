// Each text is in the layout that the device prints, with figures that tell its columns apart.
#include <gtest/gtest.h>

#include <algorithm>

#include "core/random.hpp"
#include "core/text.hpp"
#include "formats/counters/readings.hpp"
#include "run/diagnosis/diagnosis.hpp"

namespace nodrop::counters {
namespace {

using enum Counter;

struct Expected {
  const char* device;
  const char* port;
  Counter counter;
  int priority;
  double value;  // -1 if it must be absent
};

struct Sample {
  const char* name;
  const char* text;
  std::vector<Expected> expected;
};

constexpr int all = whole_port;

const std::vector<Sample>& samples() {
  static const std::vector<Sample> list = {
      {"ethtool",
       "[root@gpu1.example.net ~]# ethtool -S enp8s0f0np0\nNIC statistics:\n     rx_bytes: 99\n     rx0_bytes: 98\n"
       "     rx_prio3_bytes: 11\n     tx_prio3_pause: 12\n     tx_prio3_pause_duration: 13\n     rx_prio0_bytes: 0\n"
       "     rx_crc_errors_phy: 18446744073709551615\n"
       "[root@gpu1.example.net ~]# ethtool enp8s0f0np0\nSettings for enp8s0f0np0:\n\tSpeed: 200000Mb/s\n"
       "\tLink detected: yes\n(venv) root@gpu1:~# rdma statistic\n"
       "link rocep8s0f0/1 rx_write_requests 5 out_of_sequence\n14 np_cnp_sent 15\nlink rocep9s0f0/1 np_cnp_sent 16\n",
       {{"gpu1", "enp8s0f0np0", bytes_received, 3, 11},
        {"gpu1", "enp8s0f0np0", bytes_received, 0, 0},
        {"gpu1", "enp8s0f0np0", bytes_received, 1, -1},
        {"gpu1", "enp8s0f0np0", crc_errors, all, -1},
        {"gpu1", "enp8s0f0np0", pauses_sent, 3, 12},
        {"gpu1", "enp8s0f0np0", time_pausing, 3, 13},
        {"gpu1", "enp8s0f0np0", speed, all, 200000},
        {"gpu1", "enp8s0f0np0", out_of_sequence, all, 14},
        {"gpu1", "enp8s0f0np0", cnps_sent, all, 15},
        {"gpu1", "rocep9s0f0", cnps_sent, all, 16}}},
      {"sysfs",
       "$ ibdev2netdev\nmlx5_0 port 1 ==> eth2 (Up)\nmlx5_1 port 1 ==> eth3 (Up)\n"
       "$ grep . /sys/class/infiniband/*/ports/1/*counters/*\n"
       "/sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data:10\n"
       "/sys/class/infiniband/mlx5_1/ports/1/hw_counters/local_ack_timeout_err:21\n"
       "$ cat /sys/class/infiniband/mlx5_1/ports/1/hw_counters/rp_cnp_handled\n22\n"
       "$ rdma -j statistic\n[{\"ifname\":\"mlx5_0\",\"port\":1,\"np_cnp_sent\":23}]\n",
       {{"capture", "eth2", rdma_bytes_sent, all, 40},
        {"capture", "eth3", timeouts, all, 21},
        {"capture", "eth3", cnps_handled, all, 22},
        {"capture", "eth2", cnps_sent, all, 23}}},
      {"sysfs_by_hand",
       "root@g1:/sys/class/infiniband/mlx5_3/ports/1/hw_counters# grep . *\nnp_cnp_sent:24\n"
       "root@g1:/sys/class/infiniband/mlx5_4/ports/1/hw_counters# tail -n +1 *\n==> np_cnp_sent <==\n25\n\n"
       "==> lifespan <==\n99\nroot@g1:/sys/class/infiniband/mlx5_4/ports/1/hw_counters# cat rp_cnp_handled\n26\n"
       "root@g1:~# for f in /sys/class/infiniband/mlx5_5/ports/1/hw_counters/*; do echo $f $(cat $f); done\n"
       "/sys/class/infiniband/mlx5_5/ports/1/hw_counters/np_cnp_sent 27\nrp_cnp_handled = 28\n"
       "root@g1:~# ethtool -S eth0 | grep -n prio3\n301:     tx_prio3_pause: 29\n",
       {{"g1", "mlx5_3", cnps_sent, all, 24},
        {"g1", "mlx5_4", cnps_sent, all, 25},
        {"g1", "mlx5_4", cnps_handled, all, 26},
        {"g1", "mlx5_5", cnps_sent, all, 27},
        {"g1", "mlx5_5", cnps_handled, all, 28},
        {"g1", "eth0", pauses_sent, 3, 29}}},
      {"many_servers",
       "me@login:~$ pdsh -w gpu[1-2] ethtool -S eth0\ngpu1: NIC statistics:\ngpu2: NIC statistics:\n"
       "gpu1:      tx_prio3_pause: 1\ngpu2:      tx_prio3_pause: 2\n"
       "me@login:~$ ssh -l root gpu3 ethtool -S eth1\n     tx_pfc_ena_frames_pri3: 3\n"
       "me@gpu4:~$ for i in eth0 eth1; do echo $i; ethtool -S $i; done\neth0\nNIC statistics:\n tx_prio3_pause: 4\n"
       "eth1\nNIC statistics:\n tx_prio3_pause: 5\n",
       {{"gpu1", "eth0", pauses_sent, 3, 1},
        {"gpu2", "eth0", pauses_sent, 3, 2},
        {"gpu3", "eth1", pauses_sent, 3, 3},
        {"gpu4", "eth0", pauses_sent, 3, 4},
        {"gpu4", "eth1", pauses_sent, 3, 5}}},
      {"prometheus",
       "# HELP node_ethtool_received_prio3_pause Network interface rx_prio3_pause\n"
       "node_ethtool_received_prio3_pause{device=\"eth0\"} 1.5e+06\n"
       "node_ethtool_transmitted_prio3_bytes{device=\"eth0\"} 7\n"
       "node_infiniband_np_cnp_packets_sent_total{device=\"mlx5_0\",port=\"1\"} 31\n"
       "node_network_speed_bytes{device=\"eth0\"} 5e+10\n"
       "node_ethtool_received_crc_errors_phy{device=\"eth1\",instance=\"gpu9.lab:9100\"} 32 1700000000000\n"
       "node_uname_info{machine=\"x86_64\",nodename=\"gpu7\"} 1\n",
       {{"gpu7", "eth0", pauses_received, 3, 1.5e6},
        {"gpu7", "eth0", cnps_sent, all, 31},
        {"gpu7", "eth0", speed, all, 400000},
        {"gpu9", "eth1", crc_errors, all, 32}}},
      {"sonic",
       "admin@leaf1:~$ show interfaces counters\nLast cached time was 2025-01-01 10:00:00\n"
       "    IFACE    STATE    RX_OK        RX_BPS    RX_UTIL    RX_ERR    RX_DRP    RX_OVR    TX_OK      TX_BPS    "
       "TX_DRP\n"
       "---------  -------  -------  ------------  ---------  --------  --------  --------  -------  ----------  "
       "--------\n"
       "Ethernet8        D    1,041  1200.00 MB/s     12.00%        42        43       N/A       44    0.00 B/s       "
       "N/A\n"
       "admin@leaf1:~$ show interfaces counters fec-stats\n"
       "    IFACE    STATE    FEC_CORR    FEC_UNCORR    FLR(P) (Accuracy)    FEC_MAX_T\n"
       "Ethernet8        D          45            46       1.00e-10 (80%)          1.0\n"
       "admin@leaf1:~$ show queue counters\nFor namespace :\n"
       "     Port    TxQ    Counter/pkts    Counter/bytes    Drop/pkts    Drop/bytes\n"
       "Ethernet8    UC3              47               48           49            50\n"
       "Ethernet8   MC11              99               99           99            99\n"
       "admin@leaf1:~$ show priority-group watermark headroom\nIngress headroom per PG:\n"
       "     Port    PG0    PG3\nEthernet8      0   9999\n"
       "admin@leaf1:~$ show pfcwd stats\n"
       "      QUEUE   STATUS    STORM DETECTED/RESTORED    TX OK/DROP    RX OK/DROP    TX LAST OK/DROP    RX LAST "
       "OK/DROP\n"
       "Ethernet8:4  stormed                      51/50           1/2           3/4                5/6                "
       "7/8\n"
       "admin@leaf1:~$ show queue wredcounters --json\n{\n  \"Ethernet8\": {\n"
       "    \"MC3\": {\"ecnmarkedpacket\": \"99\"},\n    \"UC3\": {\"ecnmarkedpacket\": \"1,052\", \"wreddroppacket\": "
       "\"N/A\"}\n  }\n}\n",
       {{"leaf1", "Ethernet8", is_down, all, 1},
        {"leaf1", "Ethernet8", frames_received, all, 1041},
        {"leaf1", "Ethernet8", input_errors, all, 42},
        {"leaf1", "Ethernet8", ingress_drops, all, 43},
        {"leaf1", "Ethernet8", frames_sent, all, 44},
        {"leaf1", "Ethernet8", egress_drops, all, -1},
        {"leaf1", "Ethernet8", fec_uncorrected, all, 46},
        {"leaf1", "Ethernet8", bytes_sent, 3, 48},
        {"leaf1", "Ethernet8", egress_drops, 3, 49},
        {"leaf1", "Ethernet8", ingress_drops, 3, -1},
        {"leaf1", "Ethernet8", watchdog_trips, 4, 51},
        {"leaf1", "Ethernet8", is_stormed, 4, 1},
        {"leaf1", "Ethernet8", marked, 3, 1052},
        {"leaf1", "Ethernet8", wred_drops, 3, -1}}},
      {"eos",
       "leaf2#show interfaces\nEthernet3/1 is up, line protocol is up (connected)\n  Description: 7 CRC\n"
       "  IP MTU 9000 bytes , BW 400000000 kbit\n  6 link status changes since last clear\n"
       "     61 packets input, 62 bytes\n --More-- \b\b\b\b\b\b\b\b\b\b     9 input errors, 63 CRC, 0 alignment, 0 "
       "symbol, 64 input discards\n"
       "Port-Channel1 is up, line protocol is up (connected)\n     99 packets input, 99 bytes\n"
       "leaf2#sh int counters\nPort      OutOctets    OutUcastPkts    OutMcastPkts\nEt3/1            65              "
       "66              99\n"
       "leaf2#show priority-flow-control counters | json\n"
       "{\"interfaceCounters\": {\"Ethernet3/1\": {\"rxFrames\": 67, \"txFrames\": 68}}}\n"
       "leaf2#show interfaces phy detail | json\n{\"interfacePhyStatuses\": {\"Ethernet3/1\": {\"phyStatuses\": [\n"
       "{\"fec\": {\"uncorrectedCodewords\": {\"value\": 69, \"changes\": 99}}}, {\"fec\": {\"uncorrectedCodewords\": "
       "{\"value\": 0}}}]}}}\n",
       {{"leaf2", "Ethernet3/1", speed, all, 400000},
        {"leaf2", "Ethernet3/1", flaps, all, 3},
        {"leaf2", "Ethernet3/1", bytes_received, all, 62},
        {"leaf2", "Ethernet3/1", crc_errors, all, 63},
        {"leaf2", "Ethernet3/1", ingress_drops, all, 64},
        {"leaf2", "Ethernet3/1", bytes_sent, all, 65},
        {"leaf2", "Ethernet3/1", pauses_received, all, 67},
        {"leaf2", "Ethernet3/1", pauses_sent, all, 68},
        {"leaf2", "Ethernet3/1", fec_uncorrected, all, 69}}},
      {"nxos",
       "leaf3# show interface priority-flow-control\n====================\nPort     Mode Oper(VL bmap)  RxPPP      "
       "TxPPP\n"
       "====================\n\nEthernet1/1        On   On  (8)       71         72\nEthernet1/2        Auto Off       "
       "    73         0\n"
       "leaf3# show interface counters errors\nPort          Align-Err    FCS-Err   Xmit-Err    Rcv-Err  UnderSize "
       "OutDiscards\n"
       "mgmt0                 0          0         --         --         --          --\n"
       "Eth1/1                0         74          0         99          0          75\n"
       "Port         Single-Col  Multi-Col   Late-Col  Exces-Col  Carri-Sen       Runts\n"
       "Eth1/1               99         99         99         99         99          99\n"
       "leaf3# show queuing interface ethernet 1/1\nEgress Queuing for Ethernet1/1 [System]\n"
       "QoS-Group# Bandwidth% PrioLevel\n|        QOS GROUP 3       |\n|     Tx Byts |      76|      99|\n|    ECN "
       "Pkts |      77|       0|\n"
       "|   CONTROL QOS GROUP      |\n|     Tx Byts |      99|      99|\nPort Ingress Statistics\nIngress MMU Drop "
       "Pkts      78\n"
       "COS QOS Group        PG   TxPause   TxCount         RxPause         RxCount\n"
       "   3         3         3  Inactive        72          Active              71\n"
       "leaf3# show interface | json\n{\"TABLE_interface\": {\"ROW_interface\": [{\"interface\": \"Ethernet1/2\", "
       "\"state\": \"down\", \"eth_bw\": 100000000, \"eth_crc\": \"79\"}]}}\n"
       "leaf3# show interface\nEthernet1/3 is up\n    0 runts  0 giants  80 CRC/FCS  0 no buffer\n"
       "leaf3# show interface transceiver details\nEthernet1/2\n    transceiver is present\n"
       "  Rx Power     -21.00 dBm --    2.00 dBm  -12.00 dBm\n  Rx Power      -1.00 dBm       2.00 dBm  -12.00 dBm\n",
       {{"leaf3", "Ethernet1/1", pauses_received, all, 71},
        {"leaf3", "Ethernet1/1", pauses_sent, 3, 72},
        {"leaf3", "Ethernet1/2", pauses_received, all, 73},
        {"leaf3", "Ethernet1/1", crc_errors, all, 74},
        {"leaf3", "Ethernet1/1", egress_drops, all, 75},
        {"leaf3", "Ethernet1/1", bytes_sent, 3, 76},
        {"leaf3", "Ethernet1/1", marked, 3, 77},
        {"leaf3", "Ethernet1/1", ingress_drops, all, 78},
        {"leaf3", "Ethernet1/2", crc_errors, all, 79},
        {"leaf3", "Ethernet1/3", crc_errors, all, 80},
        {"leaf3", "Ethernet1/2", is_down, all, 1},
        {"leaf3", "Ethernet1/2", has_weak_light, all, 1}}},
      {"nvue",
       "cumulus@leaf4:mgmt:~$ nv show interface swp1s0 counters qos\nEgress Queue Statistics\n=========\n"
       "    traffic-class  tx-frames  tx-bytes  tx-uc-buffer-discards  wred-discards\n    -------------  ---------\n"
       "    3              81         1.50 GB   2.00 KB                82\n\nPFC Statistics\n"
       "    switch-priority  rx-pause-frames  rx-pause-duration  tx-pause-frames  tx-pause-duration\n"
       "    3                83               99                 84               99\n\n"
       "    Counter             Receive  Transmit\n    ECN Marked Packets  n/a      85\n"
       "cumulus@leaf4:mgmt:~$ nv show interface swp1s0 qos pfc-watchdog\n    traffic-class  status    "
       "deadlock-count\n\n"
       "    3              DEADLOCK  86\n",
       {{"leaf4", "swp1s0", frames_sent, 3, 81},
        {"leaf4", "swp1s0", egress_drops, 3, 2048},
        {"leaf4", "swp1s0", wred_drops, 3, 82},
        {"leaf4", "swp1s0", pauses_received, 3, 83},
        {"leaf4", "swp1s0", pauses_sent, 3, 84},
        {"leaf4", "swp1s0", marked, all, 85},
        {"leaf4", "swp1s0", is_stormed, 3, 1},
        {"leaf4", "swp1s0", watchdog_trips, 3, 86}}},
      {"vrp",
       "<leaf5> display dcb pfc\n-----------\nInterface   Queue   Received(Frames)   ReceivedRate(pps)   DeadlockNum\n"
       "                Transmitted(Frames)  TransmittedRate(pps)   RecoveryNum\n-----------\n"
       "400GE1/0/2:1    3     91     99     92\n                93     99     1\n                4     94     99     "
       "0\n       95     99     0\n"
       "[~leaf5] display qos queue statistics interface 400GE 1/0/2:1\n Queue   CIR/PIR    Passed   Pass Rate   "
       "Dropped   Drop Rate  Drop Time\n"
       "     (% or kbps)  (Packets/Bytes)  (pps/bps)  (Packets/Bytes)  (pps/bps)\n"
       "     3         0        96     99        97     99   2025-01-01\n       400000000        98     99      9700   "
       "  99     10:00:00\n"
       "<leaf5> display interface 400GE 1/0/3\n400GE1/0/3 current state : DOWN (ifindex: 9)\nLine protocol current "
       "state : DOWN\n"
       "      Input: 101 bytes, 99 packets\n      Output: 102 bytes, 99 packets\n    Input:\n      CRC: 103 packets, "
       "Symbol: 0 packets\n"
       "    Output:\n      TxPause: 104 packets\n",
       {{"leaf5", "400GE1/0/2:1", pauses_received, 3, 91},
        {"leaf5", "400GE1/0/2:1", watchdog_trips, 3, 92},
        {"leaf5", "400GE1/0/2:1", pauses_sent, 3, 93},
        {"leaf5", "400GE1/0/2:1", pauses_sent, 4, 95},
        {"leaf5", "400GE1/0/2:1", egress_drops, 3, 97},
        {"leaf5", "400GE1/0/2:1", bytes_sent, 3, 98},
        {"leaf5", "400GE1/0/3", is_down, all, 1},
        {"leaf5", "400GE1/0/3", bytes_received, all, 101},
        {"leaf5", "400GE1/0/3", bytes_sent, all, 102},
        {"leaf5", "400GE1/0/3", crc_errors, all, 103},
        {"leaf5", "400GE1/0/3", link_pauses_sent, all, 104}}},
      {"junos",
       "{master:0}\nadmin@leaf6> show interfaces extensive\nPhysical interface: et-0/0/1:0, Enabled, Physical link is "
       "Up\n"
       "  Link-level type: Ethernet, MTU: 9216, LAN-PHY mode, Speed: 400Gbps, BPDU Error: None\n"
       "  Input errors:\n    Errors: 0, Drops: 0, Framing errors: 0,\n    FIFO errors: 0, Resource errors: 111\n"
       "  Output errors:\n    Carrier transitions: 4, Errors: 0, Drops: 112, Resource errors: 999\n  Egress queues: 8 "
       "supported, 4 in use\n"
       "  Queue counters:       Queued packets  Transmitted packets      Dropped packets\n    4      999      113     "
       "114\n"
       "  Queue number:         Mapped forwarding classes\n    4                   no-loss\n"
       "    FEC Uncorrected Errors      115\n    FEC Uncorrected Errors Rate     999\n"
       "  MAC statistics:      Receive         Transmit\n    CRC/Align errors     116       0\n"
       "  MAC Priority Flow Control Statistics:\n    Priority :  3       117        118\n"
       "  Logical interface et-0/0/1:0.0 (Index 70)\n    Total octets   999  999\n"
       "admin@leaf6> show interfaces queue\nPhysical interface: et-0/0/1:0, Enabled, Physical link is Up\n"
       "Queue: 4, Forwarding classes: no-loss\n  Queued:\n    Bytes                :   999     0 bps\n"
       "  Transmitted:\n    Bytes                :   119     0 bps\n    Tail-dropped packets : Not Available\n    "
       "ECN-CE packets       :   120     0 pps\n"
       "admin@leaf6> show interfaces extensive | display json\n{\n\"interface-information\": [{\"physical-interface\": "
       "[{\n"
       "\"name\": [{\"data\": \"et-0/0/2\"}], \"snmp-index\": [{\"data\": \"5\"}], \"speed\": [{\"data\": "
       "\"100Gbps\"}],\n"
       "\"ethernet-mac-pfc-statistics\": [{\"mac-pfc-dot1p\": [{\"data\": \"3\"}], \"input-mac-pfc-frames\": "
       "[{\"data\": \"121\"}]}]}]}]\n}\n",
       {{"leaf6", "et-0/0/1:0", speed, all, 400000},
        {"leaf6", "et-0/0/1:0", ingress_drops, all, 111},
        {"leaf6", "et-0/0/1:0", egress_drops, all, 112},
        {"leaf6", "et-0/0/1:0", flaps, all, 2},
        {"leaf6", "et-0/0/1:0", frames_sent, 4, 113},
        {"leaf6", "et-0/0/1:0", egress_drops, 4, 114},
        {"leaf6", "et-0/0/1:0", fec_uncorrected, all, 115},
        {"leaf6", "et-0/0/1:0", crc_errors, all, 116},
        {"leaf6", "et-0/0/1:0", pauses_received, 3, 117},
        {"leaf6", "et-0/0/1:0", pauses_sent, 3, 118},
        {"leaf6", "et-0/0/1:0", bytes_sent, all, -1},
        {"leaf6", "et-0/0/1:0", bytes_sent, 4, 119},
        {"leaf6", "et-0/0/1:0", marked, 4, 120},
        {"leaf6", "et-0/0/2", speed, all, 100000},
        {"leaf6", "et-0/0/2", pauses_received, 3, 121}}},
      {"broadcom",
       "root@gpu5:~# ethtool -S eth0\nNIC statistics:\n tx_total_frames: 131\n pfc_pri3_tx_duration_us: 132\n"
       " link_down_events: 133\n tx_bytes_pri0: 0\n tx_bytes_pri1: 0\n tx_bytes_pri2: 0\n tx_bytes_pri3: 0\n"
       " tx_bytes_pri4: 0\n tx_bytes_pri5: 0\n tx_bytes_pri6: 0\n tx_bytes_pri7: 0\n"
       "root@gpu5:~# curl localhost:9100/metrics\nnode_ethtool_pfc_pri3_received_duration_us{device=\"eth0\"} 134\n",
       {{"gpu5", "eth0", frames_sent, all, 131},
        {"gpu5", "eth0", time_pausing, 3, 132},
        {"gpu5", "eth0", flaps, all, 133},
        {"gpu5", "eth0", time_paused, 3, 134},
        {"gpu5", "eth0", bytes_sent, 3, -1}}},
      {"eos_pauses_and_links",
       "leaf7(s1)#show interfaces counters queue detail | json\n{\"interfaces\": {\"Et1/1\": {\"ucastQueues\": "
       "{\"trafficClasses\": {\"TC3\": {\"dropPrecedences\": {\"DP0\": {\"droppedPackets\": 141}}}}}}}}\n"
       "leaf7(s1)#show policy-map copp | json\n{\"Et1/1\": {\"droppedPackets\": 99, \"bandwidth\": 99000000}}\n"
       "leaf7(s1)#show interfaces phy detail\nEthernet1/1\n      Current State     Changes     Last Change\n"
       "  FEC corrected codewords     144     99   0:00:02 ago\n  FEC uncorrected codewords   145     99   never\n"
       "leaf7(s1)#show interfaces transceiver detail\n      Tx Power   Threshold  Threshold  Threshold  Threshold\n"
       "Port  (dBm)  (dBm)  (dBm)  (dBm)  (dBm)\nEt2/1  -20.00  4.40  3.40  -9.60  -8.60\n"
       "      Rx Power   Threshold  Threshold  Threshold  Threshold\nPort  (dBm)  (dBm)  (dBm)  (dBm)  (dBm)\n"
       "Et1/1  -10.70  4.40  3.40  -11.50  -10.50\nEt2/1  -10.30  4.40  3.40  -11.50  -10.50\n",
       {{"leaf7", "Et1/1", egress_drops, 3, 141},
        {"leaf7", "Et1/1", egress_drops, all, -1},
        {"leaf7", "Et1/1", speed, all, -1},
        {"leaf7", "Et1/1", fec_corrected, all, 144},
        {"leaf7", "Et1/1", fec_uncorrected, all, 145},
        {"leaf7", "Et1/1", has_weak_light, all, 1},
        {"leaf7", "Et2/1", has_weak_light, all, 0}}},
      {"nxos_watchdog_and_queues",
       "leaf8# show queuing pfc-queue detail\nEthernet1/5 Interface PFC watchdog: [Enabled]\n"
       "| QOS GROUP 3 [Shutdown] PFC [YES] PFC-COS [3]\n|      |  Stats |\n|   Shutdown|   151|\n|   Restored|   99|\n"
       "leaf8# show queuing interface e1/5\nEgress Queuing for Ethernet1/5 [System]\n|    QOS GROUP 3    |\n"
       "|    |  Unicast | OOBFC Unicast | Multicast |\n|  Dropped Pkts |   0|   152|   999|\n"
       "Ingress Queuing for Ethernet1/5\nPer Port Ingress Statistics\nIngress Overflow Drop Pkts   153\n"
       "Per Slice Ingress Statistics\nIngress Overflow Drop Pkts   999\n"
       "leaf8# show interface priority-flow-control detail\nEthernet1/6\n    Admin Mode: On\n    Oper Mode: On\n"
       "    Rx  |0 |0 |0 |0 |156 |0 |0 |0\n    ------\n    Tx  |0 |0 |0 |155 |0 |0 |0 |0\n"
       "leaf8# show queuing | json\n{\"if_name_str\": \"Ethernet1/6\", \"ROW_qosgrp_egress_stats\": [\n"
       "{\"eq-qosgrp\": 3, \"ROW\": [{\"eq-stat-type\": \"Tx\", \"eq-stat-units\": \"Byts\", \"eq-uc-stat-value\": "
       "154}]},\n"
       "{\"eq-qosgrp\": \"SPAN\", \"ROW\": [{\"eq-stat-type\": \"Tx\", \"eq-stat-units\": \"Byts\", "
       "\"eq-uc-stat-value\": 999}]}]}\n",
       {{"leaf8", "Ethernet1/5", watchdog_trips, 3, 151},
        {"leaf8", "Ethernet1/5", is_stormed, 3, 1},
        {"leaf8", "Ethernet1/5", egress_drops, 3, 152},
        {"leaf8", "Ethernet1/5", ingress_drops, all, 153},
        {"leaf8", "Ethernet1/6", pauses_received, 4, 156},
        {"leaf8", "Ethernet1/6", bytes_sent, 3, 154},
        {"leaf8", "Ethernet1/6", bytes_sent, all, -1},
        {"leaf8", "Ethernet1/6", pauses_sent, 3, 155}}},
      {"nvue_other_views",
       "cumulus@leaf9:~$ nv show interface --view counters\nInterface MTU RX_OK RX_ERR TX_OK Flg\n"
       "BLUE 65575 1 0 0 OmRU\neth0 1500 9 9 9 BMRU\nswp1 9216 161 162 163 BMRU\n"
       "cumulus@leaf9:~$ nv show interface swp2 -o json\n{\"link\": {\"speed\": \"200G\", \"stats\": "
       "{\"carrier-transitions\": 4, \"in-bytes\": 164, \"out-drops\": 165}}}\n"
       "cumulus@leaf9:~$ nv show interface swp3 qos roce counters\nrx-stats\n  rx-non-roce-stats\n"
       "    no-buffer-discard  999  Rx buffer discards\n  rx-pfc-stats\n    pause-packets  166  Rx PFC\n"
       "  rx-roce-stats\n    no-buffer-discard  167\ntx-stats\n  tx-pfc-stats\n    pause-packets  168\n"
       "cumulus@leaf9:~$ nv show interface swp3 link phy-detail\neffective-errors   169\n"
       "cumulus@leaf9:~$ nv show interface swp3 counters\n  Counter  Receive  Transmit\n  Total Octets  170  171\n"
       "cumulus@leaf9:~$ sudo ethtool -S swp4\nNIC statistics:\n  HwIfOutOctets: 172\n  HwIfInPfc3Pkt: 173\n",
       {{"leaf9", "swp1", input_errors, all, 162},
        {"leaf9", "eth0", input_errors, all, -1},
        {"leaf9", "swp2", bytes_received, all, 164},
        {"leaf9", "swp2", speed, all, 200000},
        {"leaf9", "swp2", flaps, all, 2},
        {"leaf9", "swp2", egress_drops, all, 165},
        {"leaf9", "swp3", pauses_received, 3, 166},
        {"leaf9", "swp3", ingress_drops, 3, 167},
        {"leaf9", "swp3", pauses_sent, 3, 168},
        {"leaf9", "swp3", fec_uncorrected, all, 169},
        {"leaf9", "swp3", bytes_sent, all, 171},
        {"leaf9", "swp4", bytes_sent, all, 172},
        {"leaf9", "swp4", pauses_received, 3, 173}}},
      {"flaps_and_light",
       "admin@leaf10:~$ show interfaces flap\nInterface  Flap Count  Admin  Oper  Link Down TimeStamp(UTC)\n"
       "Ethernet0   8  Up  Up  Sat Feb 21 11:00:41 2026\nEthernet8   Never  Up  Down  Never\n"
       "admin@leaf11> show interfaces diagnostics optics\nPhysical interface: et-0/0/0\n"
       "  Laser rx power low warning threshold :  0.0871 mW / -10.60 dBm\n  Lane 0\n"
       "  Laser receiver power low warning :  On\n  Lane 1\n  Laser receiver power low warning :  Off\n"
       "Physical interface: et-0/0/1\n  Laser rx power low alarm :  Off\n",
       {{"leaf10", "Ethernet0", flaps, all, 4},
        {"leaf10", "Ethernet8", flaps, all, 0},
        {"leaf10", "Ethernet8", is_down, all, 1},
        {"leaf11", "et-0/0/0", has_weak_light, all, 1},
        {"leaf11", "et-0/0/1", has_weak_light, all, 0}}},
  };
  return list;
}

const PortReadings* port_in(const Snapshot& snapshot, const std::string& device, const std::string& port) {
  const auto owner = std::ranges::find(snapshot.devices, device, &Device::name);
  if (owner == snapshot.devices.end()) return nullptr;
  const auto found = std::ranges::find(owner->ports, port, &PortReadings::name);
  return found == owner->ports.end() ? nullptr : &*found;
}

TEST(CounterReaders, EachFigureGoesToItsCounter) {
  for (const Sample& sample : samples()) {
    const Snapshot snapshot = read_snapshot_text(sample.text, "capture.txt");
    for (const Diagnostic& unread : snapshot.unread)
      ADD_FAILURE() << sample.name << ':' << unread.place.line << unread.cause;
    for (const Expected& each : sample.expected) {
      const PortReadings* port = port_in(snapshot, each.device, each.port);
      const bool is_shown = port != nullptr && port->has(each.counter, each.priority);
      EXPECT_EQ(is_shown ? port->at(each.counter, each.priority) : -1, each.value)
          << sample.name << ' ' << each.port << ", counter " << static_cast<int>(each.counter);
    }
  }
}

TEST(CounterReaders, ReadingsKnowTheirLinesAlsoWithinJson) {
  const Snapshot snapshot = read_snapshot_text(
      "\nleaf#show x | json\n{\n \"Ethernet1\": {\n  \"rxFrames\": 5}\n}\nleaf#show y\nPort FCS\nEt1 6\n", "f");
  const PortReadings& port = *port_in(snapshot, "leaf", "Ethernet1");
  EXPECT_EQ(port.find(pauses_received, all)->line, 5);
  EXPECT_EQ(port.find(crc_errors, all)->line, 9);
}

TEST(CounterReaders, WhatCannotBeReadIsListedAndCostsNothingElse) {
  const Snapshot snapshot = read_snapshot_text(
      "a#show pfc counters\nPort Rx PFC0 PFC1\nEthernet0 1\nEthernet4 1.2e3 7\na#show x | json\n{\"Ethernet0\": {\n"
      "a#show queue novelties\nsomething\na#show y\nPort FCS\nEt8 6\n",
      "f");
  std::vector<int> lines;
  lines.reserve(snapshot.unread.size());
  for (const Diagnostic& unread : snapshot.unread) lines.push_back(unread.place.line);
  EXPECT_EQ(lines, (std::vector{3, 4, 6, 7}));
  EXPECT_EQ(port_in(snapshot, "a", "Ethernet4")->at(pauses_received, 1), 7);
  EXPECT_EQ(port_in(snapshot, "a", "Et8")->total(crc_errors), 6);
}

// Each way of capturing must give gpu1.eth0 its 1, and gpu2.eth1 its 2.
TEST(CounterReaders, OutputGoesToItsDeviceHoweverItWasCaptured) {
  for (std::string text : {
           "gpu1:~ # ethtool -S eth0\n<1>gpu2% sudo /usr/sbin/ethtool -S eth1|grep pause\n<2>",
           "root@gpu1 ~ # watch -d ethtool -S eth0\n<0><1>(env) me@gpu2 ~/a % ethtool -S eth1 2>&1\n<2>",
           "\x1b]0;me@gpu1: ~\ame@gpu1:~$ ethtool -S eth0\n:\f\x1b[K<1>me@gpu2:~$ ethtool -S e \fth1\n<2>",
           "[2025-01-06 12:00:00.1] me@gpu1:~$ ethtool -S eth0\n[2025-01-06 12:00:00.2] <1>"
           "12:00:01 me@gpu2:~$ ethtool -S eth1\n2025-01-06 12:00:01 <2>",
           "$ ssh me@gpu1 'ethtool -S eth0'\n<1>$ ssh gpu2 \"ethtool -S eth0; ethtool -S eth1\" | grep pause\n<0><2>",
           "gpu1: nodrop@gpu1:~$ ethtool -S eth0\ngpu2: nodrop@gpu2:~$ ethtool -S eth1\n"
           "pdsh@login: gpu3: ssh exited with exit code 255\ngpu2: <2>gpu1: <1>",
           "me@login:~$ for h in $all; do echo $h; ssh $h ./pauses; done\ngpu1\neth0\n<1>eth1\n<0>gpu2\neth1:\n<2>",
           "gpu1 | CHANGED | rc=0 >>\n=== eth0 ===\n<1>[2] 12:00:00 [SUCCESS] me@gpu2\nInterface: eth1\n<2>",
           "me@gpu1:~$ ./pauses\neth1: <0>eth0: <1>me@login:~$ clush -b -a ethtool -S eth1\n-----\ngpu2\n-----\n<2>",
       }) {
    for (const std::string count : {"0", "1", "2"}) {
      for (std::size_t at = 0; (at = text.find('<' + count + '>')) != std::string::npos;)
        text.replace(at, 3, "     tx_prio3_pause: " + count + '\n');
    }
    const Snapshot snapshot = read_snapshot_text(text, "f");
    EXPECT_TRUE(snapshot.unread.empty()) << text;
    EXPECT_EQ(snapshot.devices.size(), 2) << text;
    for (const int count : {1, 2}) {
      const PortReadings* nic = port_in(snapshot, "gpu" + std::to_string(count), "eth" + std::to_string(count - 1));
      ASSERT_NE(nic, nullptr) << text;
      ASSERT_EQ(nic->total(pauses_sent), count) << text;
      const int line = nic->find(pauses_sent, 3)->line;
      EXPECT_TRUE(split_lines(text)[line - 1].ends_with("pause: " + std::to_string(count))) << text;
    }
  }
}

TEST(CounterReaders, TheFabricsNamesHeadTheirDevicesOutput) {
  const Snapshot snapshot = read_snapshot_text(
      "### alpha\nPort FCS\nEt1 1\nEthernet2 is up, line protocol is up\nDescription: beta\n 2 CRC\nbeta\nPort "
      "FCS\nEt1 3\n",
      "f", {"alpha", "beta"});
  EXPECT_EQ(port_in(snapshot, "alpha", "Et1")->total(crc_errors), 1);
  EXPECT_EQ(port_in(snapshot, "alpha", "Ethernet2")->total(crc_errors), 2);
  EXPECT_EQ(port_in(snapshot, "beta", "Et1")->total(crc_errors), 3);
}

TEST(CounterReaders, AnAliasAfterAPromptIsACommand) {
  const Snapshot snapshot = read_snapshot_text("leaf1#show x\nPort FCS\nEt1 1\nleaf2#errs\nPort FCS\nEt1 2\n", "f");
  EXPECT_EQ(port_in(snapshot, "leaf1", "Et1")->total(crc_errors), 1);
  EXPECT_EQ(port_in(snapshot, "leaf2", "Et1")->total(crc_errors), 2);
}

TEST(CounterReaders, ListsThatNothingNamesAreKeptApart) {
  const Snapshot snapshot = read_snapshot_text(
      "a@b:~$ for i in $all; do ethtool -S $i | grep pause; done\n tx_prio3_pause: 1\n rx_prio3_pause: 9\n"
      " tx_prio3_pause: 2\n rx_prio3_pause: 0\n",
      "f");
  EXPECT_EQ(port_in(snapshot, "b", "nic")->total(pauses_sent), 1);
  EXPECT_EQ(port_in(snapshot, "b", "nic2")->total(pauses_received), 0);
  EXPECT_EQ(snapshot.unread.at(0).place.line, 4);
}

TEST(CounterReaders, ASharedHeaderIsOfTheDialectThatSpellsItsPorts) {
  EXPECT_EQ(read_snapshot_text("Port InOctets\nEth1/1 5\n", "f").devices.at(0).dialect, "nxos");
  EXPECT_EQ(read_snapshot_text("Port InOctets\nEt1/1 5\n", "f").devices.at(0).dialect, "eos");
}

TEST(CounterReaders, AFileWithoutAPromptIsNamedByItsNameOrFolder) {
  const char* text = "NIC statistics:\n tx_prio3_pause: 1\n";
  EXPECT_TRUE(port_in(read_snapshot_text(text, "x/gpu-1_eth3.txt", {"gpu-1"}), "gpu-1", "eth3"));
  EXPECT_TRUE(port_in(read_snapshot_text(text, "gpu-1/net/eth3.log.gz", {"gpu-1"}), "gpu-1", "eth3"));
  EXPECT_TRUE(port_in(read_snapshot_text(std::string("bash-5.1# ethtool -S eth3\n") + text, "g2.txt"), "g2", "eth3"));
  EXPECT_TRUE(port_in(read_snapshot_text("admin@sonic:~$ show x\nPort FCS\nEt1 1\n", "leaf9.txt"), "leaf9", "Et1"));
}

// The sanitizers see the rest.
TEST(CounterReaders, DamagedCapturesAreDiagnosedWithPlacesInTheFile) {
  Random random(1);
  for (int trial = 0; trial < 600; ++trial) {
    std::string text = samples()[trial % samples().size()].text;
    for (int edit = 0; edit < 6; ++edit) {
      const std::size_t at = random.below(text.size()), from = random.below(text.size());
      text.replace(at, random.below(12), text.substr(from, random.below(12)));
    }
    for (const Cause& cause : diagnose(read_snapshot_text(text, "f"), nullptr).causes) {
      for (const Evidence& evidence : cause.evidence) {
        ASSERT_GE(evidence.place.line, 1) << text;
        ASSERT_LE(evidence.place.line, std::ranges::count(text, '\n') + 1) << text;
      }
    }
  }
}

}  // namespace
}  // namespace nodrop::counters

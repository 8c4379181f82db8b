#include "wire/frame_bytes.hpp"

#include <gmock/gmock.h>

#include <cstdio>

#include "fabric/fabric.hpp"
#include "support/fabrics.hpp"
#include "support/files.hpp"
#include "wire/checksums.hpp"
#include "wire/octets.hpp"

namespace nodrop {
namespace {

std::string from_hex(std::string digits) {
  std::erase(digits, ' ');
  std::string bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
  return bytes;
}

Fabric star() { return testing::fabric_of(R"(topology = { kind = "star", hosts = 2 })", {"switch.tunnel.mode=vxlan"}); }

// A ConnectX-4 Lx's CNP, from scapy's tests. Its ICRC is stored as 82 fd 00 2a.
TEST(FrameBytes, ChecksumsMatchARealPacket) {
  const std::string header = from_hex("45c2003c718c400040119161 0a001101 0a001201");
  const std::string rest = from_hex("000012b700280000 8100ffff4000011800000000") + std::string(16, '\0');
  EXPECT_EQ(invariant_crc(header + rest), 0x2a00fd82);
  EXPECT_EQ(internet_checksum(std::string(header).replace(10, 2, 2, '\0')), 0x9161);
  EXPECT_EQ(invariant_crc(from_hex("45c3003c718c40003e110000 0a001101 0a001201") + rest), 0x2a00fd82);
}

TEST(FrameBytes, ControlFramesHaveTheirPublishedBytes) {
  const Fabric fabric = star();
  const Packet pause{.qp = 3, .psn = 3, .bytes = 64, .payload = 65535, .kind = Kind::pfc};
  EXPECT_EQ(ethernet_frame(fabric, 1, pause),
            from_hex("0180c2000001 020000000001 8808 0101 0003 ffff ffff") + std::string(38, '\0'));
  const std::string lldp = lldp_frame(fabric, fabric.ports[0].peer);
  for (const char* tlv : {"fe06 0080c2 0b 08 08", "fe08 0080c2 0c 00 63 12b7", "fe07 0080c2 14 02 01 01"})
    EXPECT_THAT(lldp, ::testing::HasSubstr(from_hex(tlv))) << tlv;
}

// The kinds of frame that only some fabrics send.
TEST(FrameBytes, TsharkDecodesTunnelsAndMessages) {
  const Fabric fabric = star();
  const Packet data{.dst = 1,
                    .entropy = entropy_of(50'000, roce_port),
                    .payload = 101,
                    .tos = 26 * 4 + 3,
                    .flags = Packet::tunnelled | Packet::last,
                    .ttl = 254};
  std::string file = from_hex("a1b23c4d 0002 0004 00000000 00000000 00040000 00000001");
  for (const Packet& packet :
       {data, Packet{.psn = 63, .kind = Kind::feedback}, Packet{.qp = 3, .kind = Kind::credit}}) {
    const std::string frame = ethernet_frame(fabric, fabric.ports[0].peer, packet);
    put_octets(file, 0, 8);
    put_octets(file, frame.size() << 32 | frame.size(), 8);
    file += frame;
  }
  const testing::ScratchFolder folder;
  const std::string command =
      "tshark -o ip.check_checksum:TRUE -T fields -E separator=/s -e frame.len -e eth.type "
      "-e vxlan.vni -e ip.dsfield.ecn -e ip.checksum.status -e infiniband.bth.opcode "
      "-e _ws.malformed 2>/dev/null -r " +
      folder.write("frames.pcap", file);
  std::FILE* tshark = popen(command.c_str(), "r");
  std::string fields(1000, '\0');
  fields.resize(std::fread(fields.data(), 1, fields.size(), tshark));
  EXPECT_EQ(pclose(tshark), 0);
  // 50 bytes of VXLAN, 58 of RoCE without the FCS, and the payload padded to 104.
  EXPECT_EQ(fields, "212 0x0800,0x0800 1 3,2 1,1 8 \n60 0x22e7     \n60 0x88b5     \n");
}

}  // namespace
}  // namespace nodrop

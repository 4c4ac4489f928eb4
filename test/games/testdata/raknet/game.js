// A server or a client on jsp-raknet that sends 20 messages a second, as Minecraft Bedrock does.
//
//	node game.js server PORT
//	node game.js client PORT PROXY_HOST:PROXY_PORT
const { randomBytes } = require('node:crypto')
const { Client, EncapsulatedPacket, Reliability, Server } = require('jsp-raknet')

function play (connection) {
  console.log('connected')
  setInterval(() => {
    const message = new EncapsulatedPacket()
    message.reliability = Reliability.ReliableOrdered
    message.buffer = Buffer.concat([Buffer.from([0xfe]), randomBytes(40)])
    connection.addEncapsulatedToQueue(message)
  }, 50)
}

const [role, port, proxy] = process.argv.slice(2)
if (role === 'server') {
  const server = new Server('0.0.0.0', Number(port), { toString: () => 'test' })
  server.on('openConnection', play)
  server.listen().then(() => console.log('listening'))
} else {
  const [proxyHost, proxyPort] = proxy.split(':')
  // The server accepts only a client that names its own port, so the proxy's is used for sending alone.
  const client = new Client(proxyHost, Number(port))
  client.sendBuffer = packet => client.socket.send(packet, Number(proxyPort), proxyHost)
  client.on('connected', play)
  client.connect()
}

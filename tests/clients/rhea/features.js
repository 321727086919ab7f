// Each check gets a connection and a queue of its own. With no user name, rhea skips SASL.
const assert = require('node:assert/strict');
const { on, once } = require('node:events');
const rhea = require('rhea');

const members = process.argv.slice(2).map((url) => new URL(url));

async function connect() {
  let attempt = 0;
  const connection = rhea.connect({
    connection_details: () => {
      const { hostname, port } = members[attempt++ % members.length];
      return { host: hostname, port };
    },
    reconnect: 20,
  });
  connection.on('disconnected', () => {});
  await once(connection, 'connection_open');
  return connection;
}

async function failOver() {
  console.log('fail over');
  await once(process.stdin, 'data');
}

async function send(connection, target, ...messages) {
  const sender = connection.open_sender({ target });
  await once(sender, 'sendable');
  for (const message of messages) {
    sender.send(message);
    await once(sender, 'accepted');
  }
  sender.close();
}

// Gives the receiver a next() for its messages.
async function listen(connection, options) {
  const receiver = connection.open_receiver(options);
  const events = on(receiver, 'message');
  receiver.next = async () => (await events.next()).value[0];
  await once(receiver, 'receiver_open');
  return receiver;
}

// The bodies of all that the broker has now.
async function drain(connection, source) {
  const receiver = await listen(connection, { source, credit_window: 0 });
  const bodies = [];
  receiver.on('message', ({ message }) => bodies.push(message.body));
  receiver.add_credit(100);
  receiver.drain_credit();
  await once(receiver, 'receiver_drained');
  receiver.close();
  await once(receiver, 'receiver_close');
  return bodies;
}

const checks = {
  async aConsumerCarriesOnThroughAKill(connection, queue) {
    await send(connection, queue, { body: 1 }, { body: 2 });
    const first = await listen(connection, { source: queue, credit_window: 0, autoaccept: false });
    first.add_credit(1);
    (await first.next()).delivery.accept();
    first.close();
    await once(first, 'receiver_close');

    const receiver = await listen(connection, { source: queue, autoaccept: false });
    assert.equal((await receiver.next()).message.body, 2);
    await failOver();
    assert.equal((await receiver.next()).message.body, 2);
    await send(connection, queue, { body: 3 });
    assert.equal((await receiver.next()).message.body, 3);
  },

  async requestAndReplyThroughTheAnonymousRelay(connection, queue) {
    const server = await connect();
    const requests = await listen(server, queue);
    const replies = await listen(connection, { source: { dynamic: true } });
    connection.send({ to: queue, reply_to: replies.source.address, body: 'ping' });
    const { message } = await requests.next();
    server.send({ to: message.reply_to, body: `${message.body} pong` });
    assert.equal((await replies.next()).message.body, 'ping pong');
  },

  async selectorsBrowsingAndDrain(connection, address) {
    await send(connection, address, ...[1, 2, 3].map((n) => ({ body: n, application_properties: { n } })));
    assert.deepEqual(await drain(connection, { address, distribution_mode: 'copy' }), [1, 2, 3]);
    assert.deepEqual(await drain(connection, { address, filter: rhea.filter.selector('n <> 2') }), [1, 3]);
    assert.deepEqual(await drain(connection, address), [2]);
  },

  async outcomes(connection, queue) {
    await send(connection, queue, { body: 'bad' });
    const receiver = await listen(connection, { source: queue, autoaccept: false });
    (await receiver.next()).delivery.release();
    const released = await receiver.next();
    assert.equal(released.message.delivery_count ?? 0, 0);
    released.delivery.modified({ delivery_failed: true });
    const failed = await receiver.next();
    assert.equal(failed.message.delivery_count, 1);
    failed.delivery.reject({ condition: 'amqp:decode-error' });
    const { message } = await (await listen(connection, 'DLQ')).next();
    assert.deepEqual([message.body, message.message_annotations['x-opt-ORIG-ADDRESS']], ['bad', queue]);
  },

  async aTopicReachesEverySubscriber(connection, address) {
    const topic = { address, capabilities: 'topic' };
    // A second connection with the same container ID is allowed, since rhea asks for no sole connection.
    const subscribers = [await listen(connection, { source: topic }), await listen(await connect(), address)];
    await send(connection, topic, { body: 'news' });
    for (const subscriber of subscribers) assert.equal((await subscriber.next()).message.body, 'news');
  },

  async anUnknownFilterIsRefused(connection, address) {
    const filter = { headers: rhea.types.wrap_described({ a: 1 }, 0x468c00000002) };
    const receiver = connection.open_receiver({ source: { address, filter } });
    await once(receiver, 'receiver_error');
    assert.equal(receiver.error.condition, 'amqp:not-implemented');
  },
};

(async () => {
  for (const [name, check] of Object.entries(checks)) {
    await check(await connect(), name);
    console.log(`passed ${name}`);
  }
  process.exit(0);
})();

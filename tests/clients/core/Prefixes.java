import jakarta.jms.*;

/** A client that puts "jms.queue." and "jms.topic." before its names meets one that does not. */
class Prefixes extends Check {
  @Override
  void run() throws Exception {
    Session plain = connect().createSession(false, Session.AUTO_ACKNOWLEDGE);
    Session prefixed = start(factory("&enable1xPrefixes=true").createConnection())
                           .createSession(false, Session.AUTO_ACKNOWLEDGE);
    exchange(prefixed, plain, name + ".out");
    exchange(plain, prefixed, name + ".back");
  }

  private static void exchange(Session from, Session to, String name) throws JMSException {
    send(from, from.createQueue(name), "queued");
    expectNext(to.createConsumer(to.createQueue(name)), "queued");
    MessageConsumer subscriber = to.createConsumer(to.createTopic(name + ".topic"));
    send(from, from.createTopic(name + ".topic"), "published");
    expectNext(subscriber, "published");
  }
}

import jakarta.jms.*;

/** The user "sender" may only send to "open.#", and "receiver" may only receive from it. */
class Rights extends Check {
  @Override
  void run() throws Exception {
    String password = arguments.get(0);
    expectThrows(JMSSecurityException.class, this::connect);
    expectThrows(JMSSecurityException.class, () -> logIn("sender", "wrong"));
    expectThrows(JMSSecurityException.class, () -> logIn("nobody", password));

    Session sender = logIn("sender", password);
    Session receiver = logIn("receiver", password);
    Queue open = sender.createQueue("open." + name);
    Queue closed = sender.createQueue("closed." + name);
    MessageConsumer consumer = receiver.createConsumer(open);
    Action checkRights = () -> {
      expectThrows(JMSSecurityException.class, () -> send(sender, closed, "refused"));
      expectThrows(JMSSecurityException.class, () -> sender.createConsumer(open));
      expectThrows(JMSSecurityException.class, () -> sender.createBrowser(open).getEnumeration());
      expectThrows(JMSSecurityException.class, () -> send(receiver, open, "refused"));
      expectThrows(JMSSecurityException.class, () -> receiver.createConsumer(closed));
      send(sender, open, "allowed");
      expectNext(consumer, "allowed");
    };
    checkRights.run();
    failOver("kill");
    checkRights.run();
  }

  private Session logIn(String user, String password) throws JMSException {
    return start(factory("").createConnection(user, password)).createSession(false, Session.AUTO_ACKNOWLEDGE);
  }
}

import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** Replies, groups, timing, duplicates, dead letters and subscriptions, with a client of each protocol. */
class Routing extends CrossScenario {
  enum Replies { QUEUE, TOPIC, TEMPORARY_QUEUE, TEMPORARY_TOPIC }

  enum Correlation { MESSAGE_ID, CORRELATION_ID }

  enum Selector { NONE, PROPERTY, HEADER }

  enum Reader { SENDER, RECEIVER }

  enum Shared { GLOBAL, GLOBAL_DURABLE }

  static final Map<Selector, String> SELECTORS =
      Map.of(Selector.PROPERTY, "colour = 'red'", Selector.HEADER, "JMSPriority = 4 AND colour = 'red'");

  public Object requestAndReply(Replies kind) throws Exception {
    Destination replies = switch (kind) {
      case QUEUE -> session.createQueue(name + "-replies");
      case TOPIC -> topic;
      case TEMPORARY_QUEUE -> session.createTemporaryQueue();
      case TEMPORARY_TOPIC -> session.createTemporaryTopic();
    };
    MessageConsumer consumer = session.createConsumer(replies);
    Message request = text("request");
    request.setJMSReplyTo(replies);
    Destination replyTo = across(request).getJMSReplyTo();
    Object sent = attempt(() -> far.send(replyTo, "reply"));
    return result("reply address", nameOf(replyTo), "sent", sent, "received", available(consumer));
  }

  /** The requester selects its reply by the ID that the responder copies. */
  public Object replyCorrelatedBy(Correlation correlation) throws Exception {
    Message request = text("request");
    request.setJMSCorrelationID("correlation");
    request.setJMSReplyTo(session.createQueue(name + "-replies"));
    Message received = across(request);
    boolean byId = correlation == Correlation.MESSAGE_ID;
    Message reply = far.text("reply");
    reply.setJMSCorrelationID(byId ? received.getJMSMessageID() : received.getJMSCorrelationID());
    far.send(received.getJMSReplyTo(), "other", reply);
    String selector = "JMSCorrelationID = '" + (byId ? request.getJMSMessageID() : "correlation") + "'";
    return available(session.createConsumer(request.getJMSReplyTo(), selector));
  }

  public Object replyAfterDeletion(Temporary.Kind kind) throws Exception {
    Destination replies = Temporary.create(session, kind);
    Message request = text("request");
    request.setJMSReplyTo(replies);
    Destination replyTo = across(request).getJMSReplyTo();
    Temporary.delete(replies);
    return attempt(() -> far.send(replyTo, "late"));
  }

  public Object groupStaysWithItsConsumer() throws Exception {
    MessageConsumer owner = far.session(Mode.AUTO).createConsumer(far.queue);
    send(queue, text("1", "JMSXGroupID", "größe"));
    next(owner);
    MessageConsumer other = session.createConsumer(queue);
    for (String body : List.of("2", "3")) far.send(far.queue, far.text(body, "JMSXGroupID", "größe"));
    for (String body : List.of("4", "5")) send(queue, text(body, "JMSXGroupID", "größe"));
    return result("other", available(other), "owner", available(owner));
  }

  public Object groupClosedByItsProducer() throws Exception {
    MessageConsumer owner = far.session(Mode.AUTO).createConsumer(far.queue, "first");
    MessageConsumer other = far.session(Mode.AUTO).createConsumer(far.queue, "NOT first");
    send(queue, text("1", "JMSXGroupID", "g", "first", true));
    send(queue, text("2", "JMSXGroupID", "g", "first", true, "JMSXGroupSeq", -1));
    List<String> before = show(next(owner, 2));
    send(queue, text("3", "JMSXGroupID", "g", "first", false));
    return result("owner", before, "other", available(other));
  }

  public Object delayed() throws Exception {
    MessageConsumer consumer = far.session.createConsumer(far.queue);
    MessageProducer producer = session.createProducer(queue);
    producer.setDeliveryDelay(3_600_000);
    producer.send(text("much later"));
    producer.setDeliveryDelay(300);
    Message sent = text("soon");
    producer.send(sent);
    Message got = next(consumer);
    return result("body", show(got), "early", System.currentTimeMillis() < sent.getJMSDeliveryTime(),
        "same delivery time", got.getJMSDeliveryTime() == sent.getJMSDeliveryTime(), "more",
        available(consumer));
  }

  public Object expired() throws Exception {
    Message old = text("old");
    session.createProducer(queue).send(old, DeliveryMode.PERSISTENT, 4, 1);
    send(queue, "new");
    await("it has expired", () -> System.currentTimeMillis() > old.getJMSExpiration());
    List<String> delivered = far.drain(far.queue, 1);
    Message got = next(far.mineIn("ExpiryQueue"));
    return result("delivered", delivered, "expired", show(got), "expiration", got.getJMSExpiration());
  }

  public Object duplicateId() throws Exception {
    send(queue, text("first", "_AMQ_DUPL_ID", "x"));
    far.send(far.queue, far.text("again", "_AMQ_DUPL_ID", "x"), "last");
    return far.drain(far.queue);
  }

  public Object duplicateIdInATransaction() throws Exception {
    send(queue, text("first", "_AMQ_DUPL_ID", "x"));
    Session own = far.session(Mode.TRANSACTED);
    far.send(own, far.queue, far.text("again", "_AMQ_DUPL_ID", "x"), "last");
    return result("commit", attempt(own::commit), "stored", far.drain(far.queue));
  }

  public Object duplicateIdIsDelivered() throws Exception {
    return Samples.properties(across(text("a", "_AMQ_DUPL_ID", "größe")), "_AMQ_DUPL_ID");
  }

  public Object deliveryCountGoesOn() throws Exception {
    send(queue, "a");
    List<String> seen = new ArrayList<>();
    for (Scenario side : List.of(far, this, far)) {
      try (Session own = side.session(Mode.TRANSACTED)) {
        MessageConsumer consumer = own.createConsumer(side.queue);
        seen.add(show(next(consumer)));
        own.rollback();
        seen.add(show(next(consumer)));
      }
    }
    return seen;
  }

  /** Sends a message that the far side then fails on, until it is a dead letter. */
  void poison() throws Exception {
    Message message = text("poison", "n", 7);
    message.setJMSCorrelationID("correlation");
    send(queue, message, "last");
    Session own = far.session(Mode.TRANSACTED);
    MessageConsumer consumer = own.createConsumer(far.queue);
    for (int attempts = 0; attempts < 15 && show(next(consumer)).startsWith("poison"); attempts++)
      own.rollback();
  }

  public Object deadLetter(Reader reader) throws Exception {
    poison();
    Message dead = next((reader == Reader.SENDER ? this : far).mineIn("DLQ"));
    return result(
        "body", show(dead), "correlation", dead.getJMSCorrelationID(), "n", dead.getObjectProperty("n"));
  }

  public Object originOfADeadLetter() throws Exception {
    poison();
    Message dead = next(far.mineIn("DLQ"));
    Map<String, Object> seen = result("destination", nameOf(dead.getJMSDestination()));
    for (String property : List.of("_AMQ_ORIG_ADDRESS", "_AMQ_ORIG_QUEUE"))
      seen.put(property, String.valueOf(dead.getStringProperty(property)).replace(name, "NAME"));
    return seen;
  }

  String clientId(Subscriptions.Kind kind) { return kind.isGlobal() ? null : name; }

  static MessageConsumer subscribe(Scenario side, Session on, Subscriptions.Kind kind, Selector selector)
      throws JMSException {
    return kind.subscribe(on, side.topic, side.name, SELECTORS.get(selector));
  }

  void publish(String prefix) throws JMSException {
    send(topic, text(prefix + "red", "colour", "red"), text(prefix + "blue", "colour", "blue"));
  }

  public Object subscriptionTakenUp(Subscriptions.Durable durable, Selector selector) throws Exception {
    Subscriptions.Kind kind = Subscriptions.kind(durable);
    try (Connection first = connectAs(clientId(kind))) {
      subscribe(this, first.createSession(), kind, selector);
    }
    publish("old ");
    Session second = far.connectAs(clientId(kind)).createSession();
    return observe(() -> {
      MessageConsumer consumer = subscribe(far, second, kind, selector);
      publish("new ");
      return available(consumer);
    });
  }

  public Object subscriptionWithDotsTakenUp() throws Exception {
    try (Connection first = connectAs(name + ".a")) {
      first.createSession().createDurableConsumer(topic, "b.c");
    }
    send(topic, "a");
    return available(far.connectAs(name + ".a").createSession().createDurableConsumer(far.topic, "b.c"));
  }

  public Object noLocalSubscriptionTakenUp() throws Exception {
    try (Connection first = connectAs(name)) {
      Session own = first.createSession();
      own.createDurableConsumer(topic, name, null, true).close();
      send(own, topic, "own, old");
    }
    send(topic, "other, old");
    Session own = far.connectAs(name).createSession();
    MessageConsumer consumer = own.createDurableConsumer(far.topic, name, null, true);
    far.send(own, far.topic, "own, new");
    send(topic, "other, new");
    return available(consumer);
  }

  public Object unsubscribed(Subscriptions.Durable durable) throws Exception {
    Subscriptions.Kind kind = Subscriptions.kind(durable);
    try (Connection first = connectAs(clientId(kind))) {
      subscribe(this, first.createSession(), kind, Selector.NONE);
    }
    send(topic, "a");
    Object answer;
    try (Connection second = far.connectAs(clientId(kind))) {
      answer = attempt(() -> second.createSession().unsubscribe(name));
    }
    Session third = connectAs(clientId(kind)).createSession();
    return result("unsubscribe", answer, "kept", available(subscribe(this, third, kind, Selector.NONE)));
  }

  /** One subscription delivers each message once, and two deliver it twice. */
  public Object sharedByBoth(Shared shared) throws Exception {
    Subscriptions.Kind kind = Subscriptions.Kind.valueOf(shared.name());
    MessageConsumer near = subscribe(this, session, kind, Selector.NONE);
    MessageConsumer other = subscribe(far, far.session, kind, Selector.NONE);
    send(topic, "a", "b", "c", "d");
    List<String> all = new ArrayList<>(available(near));
    all.addAll(available(other));
    Collections.sort(all);
    return all;
  }

  public Object noLocalSubscriberHearsTheOtherProtocol() throws Exception {
    MessageConsumer consumer = far.session.createConsumer(far.topic, null, true);
    far.send(far.topic, "own");
    send(topic, "other");
    return available(consumer);
  }

  public Object clientIdInUse() throws Exception {
    connectAs(name);
    return attempt(() -> far.connectAs(name));
  }

  public Object transactionsInTurn(Transactions.Discharge discharge) throws Exception {
    Session batch = session(Mode.TRANSACTED);
    send(batch, queue, "a", "b");
    List<String> before = far.browse(far.queue);
    batch.commit();
    Session own = far.session(Mode.TRANSACTED);
    far.send(own, far.session.createQueue(name + "-output"), next(own.createConsumer(far.queue)));
    Transactions.discharge(own, discharge);
    own.close();
    Queue output = session.createQueue(name + "-output");
    return result("before", before, "input", drain(queue, 1), "output", drain(output));
  }
}

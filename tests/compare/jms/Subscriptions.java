import jakarta.jms.*;
import java.util.*;

/** Each kind of subscription with selectors, changes, endings and client IDs. */
class Subscriptions extends Scenario {
  enum Kind {
    DURABLE,
    SHARED,
    SHARED_DURABLE,
    GLOBAL,
    GLOBAL_DURABLE;

    boolean isGlobal() { return this == GLOBAL || this == GLOBAL_DURABLE; }

    MessageConsumer subscribe(Session on, Topic to, String name, String selector) throws JMSException {
      return switch (this) {
        case DURABLE -> on.createDurableConsumer(to, name, selector, false);
        case SHARED, GLOBAL -> on.createSharedConsumer(to, name, selector);
        case SHARED_DURABLE, GLOBAL_DURABLE -> on.createSharedDurableConsumer(to, name, selector);
      };
    }
  }

  enum Durable { DURABLE, SHARED_DURABLE, GLOBAL_DURABLE }

  enum Ending { CLOSE_CONSUMER, CLOSE_CONNECTION, CRASH }

  enum Change { NOTHING, SELECTOR, NO_SELECTOR, TOPIC }

  enum Name { DOTS, COLONS, SPACES, BACKSLASH, UNICODE }

  static final String RED = "colour = 'red'";

  String clientId(Kind kind) { return kind.isGlobal() ? null : name; }

  static Kind kind(Durable durable) { return Kind.valueOf(durable.name()); }

  MessageConsumer subscribe(Session on, Kind kind, Topic to, String selector) throws JMSException {
    return kind.subscribe(on, to, name, selector);
  }

  Session sessionFor(Kind kind) throws JMSException { return connectAs(clientId(kind)).createSession(); }

  void publish(Topic to, String prefix) throws JMSException {
    send(to, text(prefix + "red", "colour", "red"), text(prefix + "blue", "colour", "blue"));
  }

  MessageConsumer changed(Session on, Kind kind, Change change) throws JMSException {
    return switch (change) {
      case NOTHING -> subscribe(on, kind, topic, RED);
      case SELECTOR -> subscribe(on, kind, topic, "colour = 'blue'");
      case NO_SELECTOR -> subscribe(on, kind, topic, null);
      case TOPIC -> subscribe(on, kind, session.createTopic(name + "-other"), RED);
    };
  }

  public Object whileAway(Kind kind, Ending ending) throws Exception {
    Connection first = connectToCrash(clientId(kind));
    MessageConsumer consumer = subscribe(first.createSession(), kind, topic, RED);
    switch (ending) {
      case CLOSE_CONSUMER -> consumer.close();
      case CLOSE_CONNECTION -> first.close();
      case CRASH -> crash(first);
    }
    publish(topic, "");
    Session second = ending == Ending.CLOSE_CONSUMER ? first.createSession() : sessionFor(kind);
    return available(subscribe(second, kind, topic, RED));
  }

  public Object changedWhileUnused(Durable durable, Change change) throws Exception {
    Session own = sessionFor(kind(durable));
    subscribe(own, kind(durable), topic, RED).close();
    publish(topic, "old ");
    return observe(() -> {
      MessageConsumer consumer = changed(own, kind(durable), change);
      publish(topic, "new ");
      publish(session.createTopic(name + "-other"), "other ");
      return available(consumer);
    });
  }

  public Object secondConsumer(Kind kind, Change change) throws Exception {
    Connection connection = connectAs(clientId(kind));
    MessageConsumer first = subscribe(connection.createSession(), kind, topic, RED);
    Session other = (clientId(kind) == null ? connect() : connection).createSession();
    Object second = attempt(() -> changed(other, kind, change).close());
    publish(topic, "");
    return result("second", second, "first", observe(() -> available(first)));
  }

  public Object sharedByTwo(Kind kind) throws Exception {
    Connection connection = connectAs(clientId(kind));
    MessageConsumer first = subscribe(connection.createSession(), kind, topic, RED);
    return observe(() -> {
      MessageConsumer second = subscribe(connection.createSession(), kind, topic, RED);
      for (int n = 0; n < 4; n++) publish(topic, n + " ");
      List<String> all = new ArrayList<>(available(first));
      all.addAll(available(second));
      Collections.sort(all);
      return all;
    });
  }

  public Object unsubscribed(Durable durable) throws Exception {
    Session own = sessionFor(kind(durable));
    subscribe(own, kind(durable), topic, null).close();
    send(topic, "before");
    List<Object> answers =
        List.of(attempt(() -> own.unsubscribe(name)), attempt(() -> own.unsubscribe(name)));
    send(topic, "after");
    return result("twice", answers, "anew", available(subscribe(own, kind(durable), topic, null)));
  }

  public Object unsubscribedWhileAnotherConnectionUsesIt() throws Exception {
    MessageConsumer consumer = subscribe(sessionFor(Kind.GLOBAL_DURABLE), Kind.GLOBAL_DURABLE, topic, null);
    Object answer = attempt(() -> session.unsubscribe(name));
    send(topic, "a");
    return result("unsubscribe", answer, "consumer", observe(() -> available(consumer)));
  }

  public Object unsubscribedUnderAnotherClientId() throws Exception {
    Session own = sessionFor(Kind.DURABLE);
    subscribe(own, Kind.DURABLE, topic, null).close();
    send(topic, "a");
    Object answer = attempt(() -> connectAs(name + "-other").createSession().unsubscribe(name));
    return result("unsubscribe", answer, "kept", available(subscribe(own, Kind.DURABLE, topic, null)));
  }

  public Object oneNameForEachScope() throws Exception {
    Session own = sessionFor(Kind.SHARED);
    List<MessageConsumer> consumers = new ArrayList<>();
    for (Kind kind : List.of(Kind.SHARED, Kind.SHARED_DURABLE))
      consumers.add(subscribe(own, kind, topic, null));
    for (Kind kind : List.of(Kind.GLOBAL, Kind.GLOBAL_DURABLE))
      consumers.add(subscribe(session, kind, topic, null));
    send(topic, "a");
    List<Object> received = new ArrayList<>();
    for (MessageConsumer consumer : consumers) received.add(available(consumer));
    return received;
  }

  public Object durableThenShared() throws Exception {
    Session own = sessionFor(Kind.DURABLE);
    subscribe(own, Kind.DURABLE, topic, null).close();
    send(topic, "a");
    return observe(() -> available(subscribe(own, Kind.SHARED_DURABLE, topic, null)));
  }

  public Object unusualNames(Name kind) throws Exception {
    String part = switch (kind) {
      case DOTS -> "a.b.c";
      case COLONS -> "a:b:";
      case SPACES -> "a b";
      case BACKSLASH -> "a\\b";
      case UNICODE -> "größe注文";
    };
    Session own = connectAs(name + part).createSession();
    return observe(() -> {
      own.createDurableConsumer(topic, part).close();
      send(topic, "a");
      try (MessageConsumer consumer = own.createDurableConsumer(topic, part)) {
        return available(consumer);
      } finally {
        own.unsubscribe(part);
      }
    });
  }

  public Object clientIdAndNameThatJoinAlike() throws Exception {
    MessageConsumer first = connectAs(name + ".a").createSession().createDurableConsumer(topic, "b");
    return observe(() -> {
      MessageConsumer second = connectAs(name).createSession().createDurableConsumer(topic, "a.b");
      send(topic, "a");
      return List.of(available(first), available(second));
    });
  }

  public Object rolledBackUntilDead(Kind kind) throws Exception {
    Session own = connectAs(clientId(kind)).createSession(Session.SESSION_TRANSACTED);
    MessageConsumer consumer = subscribe(own, kind, topic, null);
    MessageConsumer bystander = session.createConsumer(topic);
    send(topic, "poison", "last");
    int attempts = 0;
    for (; attempts < 15 && show(next(consumer)).startsWith("poison"); attempts++) own.rollback();
    return result("attempts", attempts, "dead", deadLetters(1), "bystander", available(bystander));
  }

  public Object unacknowledgedByADurableSubscriber(Mode mode) throws Exception {
    Connection first = connectAs(name);
    MessageConsumer consumer = first.createSession(mode.code).createDurableConsumer(topic, name);
    send(topic, "a", "b");
    next(consumer);
    first.close();
    return available(sessionFor(Kind.DURABLE).createDurableConsumer(topic, name));
  }

  public Object noLocal() throws Exception {
    Connection own = connect();
    MessageConsumer consumer = own.createSession().createConsumer(topic, RED, true);
    send(own.createSession(), topic, text("own", "colour", "red"));
    publish(topic, "other ");
    return available(consumer);
  }

  public Object durableNoLocal() throws Exception {
    Connection first = connectAs(name);
    Session before = first.createSession();
    before.createDurableConsumer(topic, name, null, true).close();
    send(before, topic, "own, earlier connection");
    first.close();
    Session after = sessionFor(Kind.DURABLE);
    send(after, topic, "own, this connection");
    send(topic, "other");
    return available(after.createDurableConsumer(topic, name, null, true));
  }

  public Object durableThatBecomesNoLocal() throws Exception {
    Session own = sessionFor(Kind.DURABLE);
    own.createDurableConsumer(topic, name, null, false).close();
    send(topic, "old");
    MessageConsumer consumer = own.createDurableConsumer(topic, name, null, true);
    send(own, topic, "own");
    send(topic, "new");
    return available(consumer);
  }

  public Object onAPattern(Kind kind) throws Exception {
    MessageConsumer consumer = subscribe(sessionFor(kind), kind, session.createTopic(name + ".*"), RED);
    for (String suffix : List.of(".a", ".a.b", ".b"))
      publish(session.createTopic(name + suffix), suffix + " ");
    return available(consumer);
  }

  public Object nonPersistentWhileAway() throws Exception {
    Session own = sessionFor(Kind.DURABLE);
    own.createDurableConsumer(topic, name).close();
    session.createProducer(topic).send(text("a"), DeliveryMode.NON_PERSISTENT, 4, 0);
    return available(own.createDurableConsumer(topic, name));
  }

  public Object clientIdInUse() throws Exception {
    Connection first = connectAs(name);
    return result("second", attempt(() -> connectAs(name)), "first", attempt(() -> roundTrip(first)));
  }

  public Object clientIdFreedByAClose() throws Exception {
    connectAs(name).close();
    return attempt(() -> connectAs(name));
  }
}

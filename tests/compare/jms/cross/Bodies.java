import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** Every kind of body, from one protocol to the other. */
class Bodies extends CrossScenario {
  enum Compression { TO_SMALL, TO_LARGE }

  public Object ordinary(Samples.Body body) throws Exception {
    return Samples.describe(across(Samples.holding(session, body, "größe 注文 🍕")));
  }

  public Object empty(Samples.Body body) throws Exception {
    return tryAcross(Samples.empty(session, body), Samples::describe);
  }

  public Object none() throws Exception { return Samples.describe(across(session.createMessage())); }

  public Object text(Samples.Text text) throws Exception {
    return tryAcross(session.createTextMessage(text.value), Samples::describe);
  }

  public Object primitivesIn(Samples.Container container) throws Exception {
    return Samples.describe(across(Samples.listing(session, container, Messages.PRIMITIVES.toArray())));
  }

  public Object in(Samples.Container container, Samples.Value value) throws Exception {
    return tryAcross(Samples.listing(session, container, 1, value.value, 2), Samples::describe);
  }

  public Object textIn(Samples.Container container, Samples.Text text) throws Exception {
    return tryAcross(Samples.listing(session, container, text.value), Samples::describe);
  }

  public Object collectionAsAnObject() throws Exception {
    return Samples.describe(across(session.createObjectMessage(new ArrayList<>(List.of("a", 1)))));
  }

  public Object large(Samples.Body body) throws Exception {
    Message received = across(Samples.holding(session, body, Samples.noise(300_000)));
    return observe(() -> Samples.describe(received));
  }

  /** Only Core compresses, so in the other direction the body is just large. */
  public Object compressed(Samples.Body body, Compression compression) throws Exception {
    Samples.Packing packing = Samples.Packing.valueOf("COMPRESSED_" + compression);
    Session own = connectWith(client.isCore() ? packing.options() : "").createSession();
    send(own, queue, Samples.holding(own, body, packing.content()));
    Message received = next(far.session.createConsumer(far.queue));
    return observe(() -> Samples.describe(received));
  }

  public Object largeRolledBack() throws Exception {
    send(queue, Samples.noise(300_000), "small");
    Session own = far.session(Mode.TRANSACTED);
    MessageConsumer consumer = own.createConsumer(far.queue);
    String first = Large.brief(next(consumer));
    own.rollback();
    return result("first", first, "again", Large.read(consumer, 2));
  }

  public Object largeToSubscribersOfBoth() throws Exception {
    MessageConsumer near = session(Mode.AUTO).createConsumer(topic);
    MessageConsumer other = far.session.createConsumer(far.topic);
    send(topic, Samples.noise(300_000));
    return List.of(Large.read(near, 1), Large.read(other, 1));
  }

  public Object thereAndBack(Samples.Body body) throws Exception {
    Queue back = far.session.createQueue(name + "-back");
    far.send(back, across(Samples.holding(session, body, "größe 注文 🍕")));
    return Samples.describe(next(session.createConsumer(session.createQueue(name + "-back"))));
  }
}

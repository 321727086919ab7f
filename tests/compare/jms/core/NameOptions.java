import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** Names of the form name?option=value, which the Core client takes apart. */
class NameOptions extends CoreScenario {
  enum Option {
    LAST_VALUE_KEY("last-value-key=k"),
    LAST_VALUE("last-value=true"),
    RING_SIZE("ring-size=2"),
    NON_DESTRUCTIVE("non-destructive=true"),
    TWO("last-value-key=k&non-destructive=true"),
    DEFAULTS("exclusive=false&purge-on-no-consumers=false"),
    PURGE("purge-on-no-consumers=true");

    final String text;

    Option(String text) { this.text = text; }
  }

  enum Creator { PRODUCER, CONSUMER }

  Queue created(Creator creator, String options) throws JMSException {
    if (creator == Creator.PRODUCER) send(with(options), "first");
    session.createConsumer(with(options)).close();
    return with(options);
  }

  public Object sentWith(Option option) throws Exception {
    return observe(() -> {
      send(with(option.text), keyed("a1", "b1", "b2"));
      return result("with options",
          bodies(available(session.createConsumer(with(option.text), "k = 'b'"), 0)), "plain", browse(queue));
    });
  }

  public Object forAnExistingQueue() throws Exception {
    send(queue, keyed("a1"));
    send(with("last-value-key=k"), keyed("a2", "a3"));
    return drain(queue);
  }

  public Object destination() throws Exception {
    send(with("exclusive=true"), "a");
    return nameOf(next(session.createConsumer(with("exclusive=true"))).getJMSDestination());
  }

  public Object exclusive(Creator creator) throws Exception {
    Queue own = created(creator, "exclusive=true");
    drain(own);
    MessageConsumer first = session.createConsumer(own), second = session.createConsumer(own);
    send(own, "a", "b", "c", "d");
    return List.of(available(first).size(), available(second).size());
  }

  public Object maxConsumers(Creator creator) throws Exception {
    Queue own = created(creator, "max-consumers=1");
    session.createConsumer(own);
    return attempt(() -> session.createConsumer(own));
  }
}

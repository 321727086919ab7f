import jakarta.jms.*;

/** A scenario that needs something that only Artemis's own client has. */
abstract class CoreScenario extends Scenario {
  static final int PRE_ACKNOWLEDGE = 100;
  static final int INDIVIDUAL_ACKNOWLEDGE = 101;

  /** Returns once the broker has dealt with all that the session sent, such as acknowledgements. */
  void settle(Session own) throws JMSException { Client.query(own, name); }

  static Object[] numbers(int count) {
    Object[] bodies = new Object[count];
    for (int n = 0; n < count; n++) bodies[n] = "" + n;
    return bodies;
  }
}

package shop;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import java.util.UUID;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Asks for a price and places an order, again and again. */
@Component
class Customer {
  private final JmsTemplate jms;
  private String order;

  Customer(JmsTemplate jms) {
    this.jms = jms;
  }

  @Scheduled(fixedDelay = 10)
  void buy() throws JMSException {
    if (order == null) {
      Message price = jms.sendAndReceive("prices", session -> session.createTextMessage("pizza"));
      if (price == null) {
        System.out.println("no price, asking again");
        return;
      }
      order = UUID.randomUUID() + " for " + price.getBody(String.class);
    }
    // Qpid JMS repeats a send that a failover cuts off. Artemis's client throws, and the next call
    // repeats it. With this ID, Baton keeps one copy.
    jms.convertAndSend("orders", order, message -> {
      message.setStringProperty("_AMQ_DUPL_ID", order);
      return message;
    });
    System.out.println("ordered " + order);
    order = null;
  }
}

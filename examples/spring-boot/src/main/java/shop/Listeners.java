package shop;

import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.listener.adapter.JmsResponse;
import org.springframework.stereotype.Component;

/** Each call is one transaction, which consumes the argument and sends the result. */
@Component
class Listeners {
  /** The result goes to the request's JMSReplyTo. */
  @JmsListener(destination = "prices", concurrency = "2")
  String price(String item) {
    return item.equals("pizza") ? "9.50" : "2.00";
  }

  @JmsListener(destination = "orders", concurrency = "${shop.threads}")
  JmsResponse<String> ship(String order) {
    return JmsResponse.forTopic(order, "shipped");
  }

  @JmsListener(
      destination = "shipped",
      subscription = "billing",
      containerFactory = "subscriptions",
      concurrency = "${shop.threads}")
  JmsResponse<String> bill(String order) {
    return JmsResponse.forQueue(order, "invoices");
  }
}

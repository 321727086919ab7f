package shop;

import jakarta.jms.ExceptionListener;
import org.apache.qpid.jms.JmsConnectionFactory;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Primary;
import org.springframework.jms.connection.CachingConnectionFactory;

/** The connection over AMQP. The Maven profile "artemis" leaves this class out. */
@Configuration
class Qpid {
  @Bean
  CachingConnectionFactory connectionFactory(@Value("${baton.uri}") String uri) {
    var factory = new CachingConnectionFactory(new JmsConnectionFactory(uri));
    // The failover: URI reconnects by itself, and keeps the sessions that other threads are using.
    factory.setReconnectOnException(false);
    // As in the factories that Boot makes. A cached consumer would keep its prefetched messages from others.
    factory.setCacheConsumers(false);
    return factory;
  }

  /**
   * Boot passes the listeners' exceptions to an ExceptionListener bean. Without this one, that bean is the
   * CachingConnectionFactory, which closes its shared connection for each commit that a failover cuts off.
   */
  @Bean
  @Primary
  ExceptionListener exceptionListener() {
    return exception -> LoggerFactory.getLogger(Shop.class).warn("JMS: {}", exception.getMessage());
  }
}

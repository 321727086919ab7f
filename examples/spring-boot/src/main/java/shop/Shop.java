package shop;

import jakarta.jms.ExceptionListener;
import org.apache.qpid.jms.JmsConnectionFactory;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.jms.DefaultJmsListenerContainerFactoryConfigurer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.jms.config.DefaultJmsListenerContainerFactory;
import org.springframework.jms.connection.CachingConnectionFactory;
import org.springframework.scheduling.annotation.EnableScheduling;

@SpringBootApplication
@EnableScheduling
public class Shop {
  public static void main(String[] arguments) {
    SpringApplication.run(Shop.class, arguments);
  }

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

  /** A shared durable subscription needs no client ID, and takes any number of threads and instances. */
  @Bean
  DefaultJmsListenerContainerFactory subscriptions(
      DefaultJmsListenerContainerFactoryConfigurer configurer, CachingConnectionFactory connectionFactory) {
    var containers = new DefaultJmsListenerContainerFactory();
    configurer.configure(containers, connectionFactory.getTargetConnectionFactory());
    containers.setSubscriptionDurable(true);
    containers.setSubscriptionShared(true);
    return containers;
  }
}

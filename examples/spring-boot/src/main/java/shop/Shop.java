package shop;

import jakarta.jms.ConnectionFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.jms.DefaultJmsListenerContainerFactoryConfigurer;
import org.springframework.boot.jms.ConnectionFactoryUnwrapper;
import org.springframework.context.annotation.Bean;
import org.springframework.jms.config.DefaultJmsListenerContainerFactory;
import org.springframework.scheduling.annotation.EnableScheduling;

@SpringBootApplication
@EnableScheduling
public class Shop {
  public static void main(String[] arguments) {
    SpringApplication.run(Shop.class, arguments);
  }

  /** A shared durable subscription needs no client ID, and takes any number of threads and instances. */
  @Bean
  DefaultJmsListenerContainerFactory subscriptions(
      DefaultJmsListenerContainerFactoryConfigurer configurer, ConnectionFactory connectionFactory) {
    var containers = new DefaultJmsListenerContainerFactory();
    configurer.configure(containers, ConnectionFactoryUnwrapper.unwrapCaching(connectionFactory));
    containers.setSubscriptionDurable(true);
    containers.setSubscriptionShared(true);
    return containers;
  }
}

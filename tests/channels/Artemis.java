import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;

/** Artemis on the given acceptors, with its default rules for addresses and queues. */
public class Artemis {
    public static void main(String[] acceptors) throws Exception {
        var settings = new ConfigurationImpl().setPersistenceEnabled(false).setSecurityEnabled(false);
        settings.setJMXManagementEnabled(false).addAcceptorConfiguration("client", "vm://0");
        for (var acceptor : acceptors) settings.addAcceptorConfiguration(acceptor, acceptor);
        new EmbeddedActiveMQ().setConfiguration(settings).start();
        Client.serve(new ActiveMQConnectionFactory("vm://0").createConnection());
    }
}

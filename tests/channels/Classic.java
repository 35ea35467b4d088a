import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.*;
import org.apache.activemq.command.ConnectionInfo;

/** ActiveMQ Classic on the given connectors, with one login. */
public class Classic {
    public static void main(String[] connectors) throws Exception {
        var broker = new BrokerService();
        broker.setPersistent(false);
        broker.setUseJmx(false);
        var password = System.getenv("BROKER_PASSWORD");
        BrokerPlugin login = next -> new BrokerFilter(next) {
            @Override
            public void addConnection(ConnectionContext context, ConnectionInfo info) throws Exception {
                if (!"batch".equals(info.getUserName()) || !password.equals(info.getPassword()))
                    throw new SecurityException("wrong user or password");
                super.addConnection(context, info);
            }
        };
        broker.setPlugins(new BrokerPlugin[] {login});
        for (var connector : connectors) broker.addConnector(connector);
        broker.start();
        Client.serve(new ActiveMQConnectionFactory("vm://localhost").createConnection("batch", password));
    }
}

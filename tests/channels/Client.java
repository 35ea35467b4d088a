import jakarta.jms.*;
import java.io.*;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** A JMS client. Each input line, "QUEUE SELECTOR", takes one message. "news" is a topic, and can be read once. */
class Client {
    static void serve(jakarta.jms.Connection connection) throws Exception {
        connection.start();
        var session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        var news = session.createConsumer(session.createTopic("news"));
        System.out.println("ready");
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            var words = line.split(" ", 2);
            try (var consumer = words[0].equals("news") ? news : session.createConsumer(session.createQueue(words[0]), words[1])) {
                var message = (TextMessage) consumer.receive(60_000);
                var seen = new TreeMap<String, Object>();
                for (var name : Collections.list(message.getPropertyNames()))
                    seen.put((String) name, message.getObjectProperty((String) name));
                seen.put("JMSType", message.getJMSType());
                seen.put("persistent", message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT);
                seen.put("text", message.getText());
                seen.forEach((name, value) ->
                    System.out.print(name + "=" + URLEncoder.encode("" + value, StandardCharsets.UTF_8) + "&"));
                System.out.println();
            } catch (RuntimeException error) {
                System.out.println("error=" + error);
            }
        }
        Runtime.getRuntime().halt(0);
    }
}

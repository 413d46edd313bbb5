"""Tables, connections and running migrations."""

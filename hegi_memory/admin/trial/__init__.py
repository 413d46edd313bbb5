"""What `hegi try` needs: something to read, and a throwaway home to read it in."""

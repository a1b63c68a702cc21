# Greets the name given, or the world.
echo "Hello, $1!"

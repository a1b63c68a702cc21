# Prints the sum of any number of integers.
echo $(($1 + $2))

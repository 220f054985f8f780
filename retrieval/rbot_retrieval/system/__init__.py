"""What any part needs of the machine: errors, files, caches, the network and plug-ins."""

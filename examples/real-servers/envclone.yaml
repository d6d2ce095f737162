name: real-servers

from ecogym_agents.cli import main

main()

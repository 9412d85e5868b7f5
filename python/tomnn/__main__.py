from tomnn.launcher import main

main()

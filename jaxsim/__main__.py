from jaxsim.cli import main

main()

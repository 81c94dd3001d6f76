from geocontract.cli import main

main()

from scatcli.cli import main

main(prog_name="scat")

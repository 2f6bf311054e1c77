from fairsql.cli import main

main(prog_name="fairsql")

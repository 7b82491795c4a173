from npexp.workflow.cli.command import main

if __name__ == "__main__":
    main()

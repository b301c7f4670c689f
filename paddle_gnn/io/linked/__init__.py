"""Reading tables that refer to each other, as a graph whose nodes are the rows of one of them."""

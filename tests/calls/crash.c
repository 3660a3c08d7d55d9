// SPDX-License-Identifier: GPL-2.0
/* A program that walks off the end of a list */
struct node {
	struct node *next;
	int value;
} last, first = { &last };

int find(struct node *node, int value)
{
	while (node->value != value)
		node = node->next;
	return node->value;
}

int main(void)
{
	return find(&first, 7);
}
